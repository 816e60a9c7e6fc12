"""The cards of a Nastran deck. As there may be millions, a field is parsed for many at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from zetafield.adapters.nastran.deck_text import Segment
from zetafield.adapters.nastran.field_parsing import SPACE, parse_integers, parse_reals
from zetafield.cabin_models.validation import InputError

NAME_WIDTH = 8  # characters
MAX_FREE_NAME_WIDTH = 10  # a comma within this many characters marks the free field format
MAX_FIELD_WIDTH = 72  # characters; the remainder of a free field is ignored
DATA_WIDTH = 64  # characters of a line in a fixed format
FIELDS_PER_LINE = 8  # or half of this, in the large field format
CONTINUATION_MARKS = list(b" +*")


class BulkData:
    """The lines of the bulk data, with the position of every field.

    Attributes
    ----------
    cards : Cards
        All cards, in file order.
    """

    def __init__(self, segments: Sequence[Segment]) -> None:
        self._origins = [(segment.path, segment.line_number) for segment in segments]
        self._segment_starts = np.cumsum([0, *(len(segment.content) for segment in segments)])
        self._content = b"".join(
            [*(segment.content for segment in segments), b" " * (MAX_FIELD_WIDTH + 1)]
        )
        del segments  # frees a copy of the deck
        self._bytes = np.frombuffer(self._content, np.uint8)
        starts, stops = self._find_lines()
        # A final entry, so that the first comma after any position exists.
        self._commas = np.append(np.flatnonzero(self._bytes == ord(",")), len(self._bytes))
        first_commas = self._commas.searchsorted(starts)
        name_stops = self._commas[first_commas]
        is_free = name_stops < np.minimum(stops, starts + MAX_FREE_NAME_WIDTH)
        names = self._gather_text(starts, np.where(is_free, name_stops, stops), NAME_WIDTH)
        marks = _get_first_characters(names)
        is_blank = (marks == SPACE) & ~is_free
        data = self._gather_text(starts[is_blank] + NAME_WIDTH, stops[is_blank], DATA_WIDTH)
        is_blank[is_blank] = (data == SPACE).all(axis=1)
        is_first = ~np.isin(marks, CONTINUATION_MARKS)
        is_used = ~is_blank & (is_first.cumsum() > 0)
        self._comments = stops[is_blank & (self._bytes[stops] == ord("$"))]

        self._starts, self._stops = starts[is_used], stops[is_used]
        self._first_commas, self._is_free = first_commas[is_used], is_free[is_used]
        names, is_first = names[is_used], is_first[is_used]
        is_large = (names == ord("*")).view(np.uint64).ravel() != 0
        self._field_widths = np.where(is_large, 16, 8).astype(np.int8)
        # Fields are numbered through the deck; these are the first numbers of each line and card.
        self._line_fields = np.concatenate([[0], self._count_fields().cumsum()])
        self._first_lines = np.flatnonzero(is_first)
        self._card_fields = self._line_fields[np.append(self._first_lines, len(is_first))]
        card_names = names.view(np.uint64).ravel()[is_first]
        # Cards of one name are mostly consecutive, which leaves few to sort.
        raw_names = np.unique(card_names[np.diff(card_names, prepend=~card_names[:1]) != 0])
        self._name_indices = raw_names.searchsorted(card_names)
        self._names = [
            raw_name.tobytes().decode("ascii", "replace").strip().upper().rstrip("* ")
            for raw_name in raw_names
        ]
        self.cards = Cards(self, np.arange(len(self._first_lines)))

    def find_cards(self, *names: str) -> "Cards":
        """Return the cards with one of the upper-case `names`."""
        has_name = np.array([name in names for name in self._names], bool)
        return Cards(self, np.flatnonzero(has_name[self._name_indices] if has_name.any() else []))

    def list_names(self) -> list[str]:
        """Return the distinct names of the cards, in the order of their first use."""
        first_cards = np.empty(len(self._names), int)
        first_cards[self._name_indices[::-1]] = self.cards.indices[::-1]
        return list(dict.fromkeys(self._names[index] for index in first_cards.argsort()))

    def read_comments(self) -> Iterator[tuple[int, str]]:
        """Yield the text of each comment line, after the index of the next card."""
        next_cards = self._starts[self._first_lines].searchsorted(self._comments)
        for card_index, start in zip(next_cards.tolist(), self._comments.tolist(), strict=True):
            text = self._content[start + 1 : self._content.index(b"\n", start)]
            yield card_index, text.decode().strip()

    def describe_card(self, card_index: int) -> str:
        """Return the name and the location of a card, for error messages."""
        start = int(self._starts[self._first_lines[card_index]])
        segment_index = int(self._segment_starts.searchsorted(start, "right")) - 1
        path, line_number = self._origins[segment_index]
        line_number += self._content.count(b"\n", self._segment_starts[segment_index], start)
        name = self._names[self._name_indices[card_index]]
        name = name if name.isprintable() else repr(name)
        return f"The {name} card in line {line_number} of {path.name}"

    def read_field(self, card_indices: np.ndarray, field_index: int) -> np.ndarray:
        """Read one field of several cards.

        Parameters
        ----------
        card_indices : (n,) int ndarray
        field_index : int
            From 0 for the field after the name, through the continuation lines.

        Returns
        -------
        (n, width) uint8 ndarray
            The characters, padded with spaces. Blank for a card that is shorter.
        """
        lines = self._first_lines[card_indices]
        fields = self._card_fields[card_indices] + field_index
        exists = fields < self._card_fields[card_indices + 1]
        if not exists.any():
            return np.full((len(card_indices), 1), SPACE, np.uint8)
        columns = np.full(len(lines), field_index)
        if field_index >= FIELDS_PER_LINE // 2:
            rows = np.flatnonzero(exists & (fields >= self._line_fields[lines + 1]))
            lines[rows] = self._line_fields.searchsorted(fields[rows], "right") - 1
            columns[rows] = fields[rows] - self._line_fields[lines[rows]]
        starts, stops = self._locate_fields(lines, columns)
        stops[~exists] = 0
        return self._gather_text(starts, stops)

    def _find_lines(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the offsets at which each line starts, and at which it or its data stops."""
        stops = np.flatnonzero(self._bytes == ord("\n"))
        starts = np.concatenate([[0], stops + 1])[:-1]
        dollars = np.flatnonzero(self._bytes == ord("$"))
        lines, first_indices = np.unique(stops.searchsorted(dollars), return_index=True)
        stops[lines] = dollars[first_indices]
        return starts, stops

    def _count_fields(self) -> np.ndarray:
        """Return the number of fields in each line. A free line is padded to whole fixed lines."""
        counts = DATA_WIDTH // self._field_widths.astype(int)
        lines = np.flatnonzero(self._is_free)
        per_line = counts[lines]
        comma_counts = self._commas.searchsorted(self._stops[lines]) - self._first_commas[lines]
        may_have_mark = np.flatnonzero(comma_counts == per_line + 1)
        last_fields = self._gather_text(
            *self._locate_fields(lines[may_have_mark], per_line[may_have_mark])
        )
        comma_counts[may_have_mark] -= np.isin(
            _get_first_characters(last_fields), CONTINUATION_MARKS
        )
        counts[lines] = comma_counts + -comma_counts % per_line
        return counts

    def _locate_fields(
        self, lines: np.ndarray, columns: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the start and stop offsets of one field in each line. A missing one is empty."""
        widths = self._field_widths[lines]
        starts = self._starts[lines] + NAME_WIDTH + columns * widths
        stops = starts + widths
        rows = np.flatnonzero(self._is_free[lines])
        commas = self._first_commas[lines[rows]] + columns[rows]
        starts[rows] = self._commas.take(commas, mode="clip") + 1
        stops[rows] = self._commas.take(commas + 1, mode="clip")
        return starts, np.minimum(stops, self._stops[lines])

    def _gather_text(self, starts: np.ndarray, stops: np.ndarray, width: int = 0) -> np.ndarray:
        """Return (n, width) characters, padded with spaces. By default, as wide as the longest."""
        lengths = stops - starts
        width = width or int(lengths.max(initial=1).clip(max=MAX_FIELD_WIDTH))
        # One overlapping item for each offset, so that a row is copied in one step.
        items = np.ndarray(len(self._bytes) - width, f"V{width}", self._content, strides=(1,))
        text = items[starts.clip(max=len(items) - 1)].view(np.uint8).reshape(-1, width)
        rows = np.flatnonzero(lengths < width)
        text[rows] = np.where(np.arange(width) < lengths[rows, None], text[rows], SPACE)
        return text


@dataclass(frozen=True, eq=False)
class Cards:
    """A selection of cards.

    Attributes
    ----------
    bulk_data : BulkData
    indices : (n,) int ndarray
        Among all cards of the deck.
    """

    bulk_data: BulkData
    indices: np.ndarray

    def __len__(self) -> int:
        return len(self.indices)

    def select_cards(self, selection: np.ndarray) -> Self:
        """Return the cards in `selection`, an index array or a mask."""
        return type(self)(self.bulk_data, self.indices[selection])

    def describe_card(self, row: int) -> str:
        """Return the name and the location of the card at `row`, for error messages."""
        return self.bulk_data.describe_card(self.indices[row])

    def read_texts(self, field_index: int) -> list[str]:
        """Return the field at `field_index` of each card, without surrounding spaces."""
        return list(map(_decode_field, self.bulk_data.read_field(self.indices, field_index)))

    def parse_integers(self, field_index: int, default: int | np.ndarray = 0) -> np.ndarray:
        """Return the field at `field_index` as (n,) int64 values, with `default` where blank."""
        text = self.bulk_data.read_field(self.indices, field_index)
        values, is_valid = parse_integers(text, default)
        self._validate_fields(text, is_valid, "an integer of at most 18 digits")
        return values

    def parse_reals(self, field_index: int) -> np.ndarray:
        """Return the field at `field_index` as (n,) floats, with 0 where it is blank."""
        text = self.bulk_data.read_field(self.indices, field_index)
        values, is_valid = parse_reals(text)
        self._validate_fields(text, is_valid, "a number")
        return values

    def find_max_id(self) -> int:
        """Return the maximum of the first fields that are integers."""
        values, is_valid = parse_integers(self.bulk_data.read_field(self.indices, 0), 0)
        return int(values[is_valid].max(initial=0))

    def _validate_fields(self, text: np.ndarray, is_valid: np.ndarray, expected: str) -> None:
        if not is_valid.all():
            row = int(is_valid.argmin())
            raise InputError(
                f"{self.describe_card(row)} has {_decode_field(text[row])!r}; expected {expected}. "
                "Align the card's fields, and write replicated cards out in full."
            )


def _get_first_characters(text: np.ndarray) -> np.ndarray:
    """Return the first character of each row that is not a space, or a space for a blank row."""
    characters = text[:, 0].copy()
    rows = np.flatnonzero(characters == SPACE)
    characters[rows] = text[rows, (text[rows] != SPACE).argmax(axis=1)]
    return characters


def _decode_field(characters: np.ndarray) -> str:
    return characters.tobytes().decode("utf-8", "replace").strip()
