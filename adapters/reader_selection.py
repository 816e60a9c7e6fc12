"""Selection of the registered reader for a file."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from zetafield.adapters.common.input_files import input_file_context, validate_file_size
from zetafield.adapters.registry import FALLBACK_READERS, READERS, ContentType, Reader
from zetafield.cabin_models.validation import InputError

logger = logging.getLogger(__name__)


@contextmanager
def open_reader(path: Path, content_type: ContentType | None = None) -> Iterator[Reader]:
    """Select the reader for a file, and add the file's name to any `InputError` in the block.

    Parameters
    ----------
    path : Path
    content_type : ContentType, optional
        What the reader must provide. By default, anything.

    Yields
    ------
    Reader
    """
    with input_file_context(path, max_gigabytes=None):
        name = _select_reader_name(path, content_type)
        reader = READERS[name]
        validate_file_size(path, reader.max_gigabytes)
        logger.info("Reading %s with the %s reader.", path, name)
        yield reader


def list_suffixes(content_type: ContentType | None = None) -> list[str]:
    """Return the distinct suffixes of the readers for `content_type`, or of all readers."""
    readers = _load_readers(content_type)
    return list(dict.fromkeys(suffix for _, reader in readers for suffix in reader.suffixes))


def _load_readers(content_type: ContentType | None) -> Iterator[tuple[str, Reader]]:
    """Yield names and readers. Each is imported only when it is reached."""
    for name, reader in READERS.items():
        if content_type is None or content_type in reader.content_types:
            yield name, reader


def _select_reader_name(path: Path, content_type: ContentType | None) -> str:
    suffix = path.suffix.lower()
    last_candidate = None
    for name, reader in _load_readers(content_type):
        if suffix in reader.suffixes:
            if reader.can_read(path):
                return name
            last_candidate = name
    if last_candidate:
        return last_candidate  # its parser gives a more specific error than `can_read`
    if content_type in FALLBACK_READERS:
        return FALLBACK_READERS[content_type]
    raise InputError(
        f"The suffix {suffix!r} is not a supported {content_type or 'file'} format; expected one "
        f"of {', '.join(list_suffixes(content_type))}. Export to one of these."
    )
