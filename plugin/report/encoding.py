"""Arrays as base64 text, which common.js decodes."""

import base64
import zlib

import numpy as np
from numpy.typing import ArrayLike


def encode_array(values: ArrayLike, dtype: str = "<f4") -> str:
    """Encode `values` in C order as `dtype`. Unlike JSON, this keeps NaN and infinity."""
    return base64.b64encode(_convert_to_bytes(values, dtype)).decode()


def compress_array(values: ArrayLike, dtype: str) -> str:
    """Encode `values` as `encode_array` does, with deflate compression."""
    return base64.b64encode(zlib.compress(_convert_to_bytes(values, dtype), level=1)).decode()


def _convert_to_bytes(values: ArrayLike, dtype: str) -> bytes:
    with np.errstate(over="ignore"):  # an untrusted value may exceed single precision
        return np.asarray(values).astype(dtype).tobytes()
