"""Complex arithmetic in real operations, where torch's complex ones are several times slower."""

import torch
from torch import Tensor


def compute_squared_modulus(values: Tensor) -> Tensor:
    """Return |z|² of complex `values`, without the square root that `abs` takes."""
    return torch.addcmul(values.real.square(), values.imag, values.imag)


def multiply_by_real(vectors: Tensor, matrix: Tensor) -> Tensor:
    """Multiply complex row vectors by a real matrix, without a complex copy of the matrix.

    Parameters
    ----------
    vectors : (..., N) complex Tensor
    matrix : (..., N, K) Tensor

    Returns
    -------
    (..., K) complex Tensor
    """
    return torch.complex(*(split_complex(vectors) @ matrix).unbind(-2))


def split_complex(vectors: Tensor) -> Tensor:
    """Return the real and imaginary parts of (..., N) `vectors` as (..., 2, N) rows."""
    return torch.stack([vectors.real, vectors.imag], -2)


def combine_rows(coefficients: Tensor, rows: Tensor) -> Tensor:
    """Multiply real (..., K, T) `coefficients` by complex (..., T, F) `rows`."""
    return _view_complex_rows(coefficients @ _view_real_rows(rows))


def solve_lower_triangular(factor: Tensor, rows: Tensor) -> Tensor:
    """Multiply the inverse of a real (..., T, T) `factor` by complex (..., T, F) `rows`."""
    identity = torch.eye(factor.shape[-1], dtype=factor.dtype, device=factor.device)
    # With F ≫ T, the product is faster than a solve for every column.
    return combine_rows(torch.linalg.solve_triangular(factor, identity, upper=False), rows)


def compute_real_gram(rows: Tensor, weights: Tensor | None = None) -> Tensor:
    """Compute Re(X W Xᴴ), the normal matrix of complex rows X with real coefficients.

    Parameters
    ----------
    rows : (..., T, F) complex Tensor
    weights : (..., 1, F) Tensor, optional
        The diagonal of W.

    Returns
    -------
    (..., T, T) Tensor
    """
    real_rows = _view_real_rows(rows)
    if weights is not None:
        real_rows = real_rows * weights.sqrt().repeat_interleave(2, -1)
    return real_rows @ real_rows.mT


def _view_real_rows(rows: Tensor) -> Tensor:
    return torch.view_as_real(rows).flatten(-2)


def _view_complex_rows(real_rows: Tensor) -> Tensor:
    return torch.view_as_complex(real_rows.unflatten(-1, (-1, 2)))
