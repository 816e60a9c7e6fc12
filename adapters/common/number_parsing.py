"""Fast parsing of long runs of numbers, and a slow search for the invalid one among them."""

import warnings
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import DTypeLike

MAX_QUOTED_LENGTH = 40  # characters of an invalid value in an error message


def parse_number_array(text: str | bytes, dtype: DTypeLike) -> np.ndarray | None:
    """Parse numbers that are separated by whitespace.

    Parameters
    ----------
    text : str or bytes
    dtype : dtype

    Returns
    -------
    (n,) ndarray or None
        None if any word is not a number of this type.
    """
    with warnings.catch_warnings():
        # Older NumPy versions only warn, and return the numbers before the invalid word.
        warnings.simplefilter("error", DeprecationWarning)
        try:
            return np.fromstring(text, np.dtype(dtype), sep=" ")
        except (ValueError, DeprecationWarning):
            return None


def find_invalid_number(words: Iterable[str], number_type: Callable[[str], object]) -> str | None:
    """Find the first word that is not a number, for an error message.

    Parameters
    ----------
    words : iterable of str
    number_type : callable
        Such as `float`, `complex` or `np.int64`.

    Returns
    -------
    str or None
        The word, shortened to `MAX_QUOTED_LENGTH`; None if all are valid.
    """
    for word in words:
        # Python accepts underscores and non-ASCII digits, but NumPy's parsers do not.
        if "_" in word or not word.isascii():
            return word[:MAX_QUOTED_LENGTH]
        try:
            number_type(word)
        except (ValueError, OverflowError):
            return word[:MAX_QUOTED_LENGTH]
    return None
