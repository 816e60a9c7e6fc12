"""The prior covariance of the waves, Σ_g γ_g Φ_g Φ_gᴴ, and its products and traces.

With the part weights w, Φ = w₀A + w₁B. The covariance is therefore linear in the real Gram blocks
AAᵀ, ABᵀ, BAᵀ and BBᵀ of each group, which do not change during a fit. An iteration is limited by
the memory traffic of these blocks, so only the U distinct entries of their lower triangles are
stored. Over a plane, an entry depends only on the two heights and the lateral offset of its pair of
microphones, which leaves about 100 of the 1,024 entries of the default array.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from zetafield.inference.complex_algebra import multiply_by_real, split_complex

POSITION_RESOLUTION = 1e-13  # m; merging entries at this scale is far below the noise floor


class _Packing(NamedTuple):
    """Flat indices between R × R matrices, their T lower entries and the U distinct ones."""

    row_count: int
    column_indices: Tensor  # (C,): the columns of the S × S Gram matrix that have a distinct entry
    block_indices: Tensor  # (4U,), into the C × S transpose of these columns
    unpack_indices: Tensor  # (2R²,): mirrors the triangle, without conjugation
    triangle_indices: Tensor  # (2T,): the real parts, then the imaginary parts of a complex matrix
    entry_indices: Tensor  # (T,), from 0 to U - 1
    trace_weights: Tensor  # (T,): 1/2 on the diagonal, which both triangles contain


@dataclass(frozen=True)
class WaveCovariance:
    """The waves of each bin at the R observed rows.

    Attributes
    ----------
    waves : (P, F, J, S) Tensor
        Each wave's part A, then its part B. The last 2R − S rows are zero, and are not stored.
    gram : (P, F, 4G, U) Tensor
    membership : (G, J) Tensor
        1 where a wave belongs to a group.
    packing : _Packing
    """

    waves: Tensor
    gram: Tensor
    membership: Tensor
    packing: _Packing

    @classmethod
    def from_design(
        cls,
        design: Tensor,
        group_sizes: list[int],
        flat_positions: Tensor | None = None,
        zero_row_count: int = 0,
    ) -> Self:
        """Compute the Gram blocks.

        Parameters
        ----------
        design : (P, F, 2, R, J) Tensor
            The parts A and B.
        group_sizes : list of int
            G wave counts that sum to J.
        flat_positions : (P, R, 3) Tensor, optional
            The microphones in m, if the waves are those of a `FlatBasis`.
        zero_row_count : int
            How many of the last rows of B are zero. Products skip all but the first of them.

        Returns
        -------
        WaveCovariance
        """
        row_count = design.shape[3]
        stored_count = 2 * row_count - max(zero_row_count - 1, 0)
        waves = design.flatten(2, 3).mT[..., :stored_count]
        packing = _build_packing(row_count, stored_count, flat_positions, design.device)
        indices = packing.block_indices.expand(*design.shape[:2], -1)
        gram = design.new_empty(*design.shape[:2], len(group_sizes), indices.shape[-1])
        columns = packing.column_indices.expand(*waves.shape[:3], -1)
        right_waves = waves if columns.shape == waves.shape else waves.gather(3, columns)
        for left, right, blocks in zip(
            waves.split(group_sizes, 2),
            right_waves.split(group_sizes, 2),
            gram.unbind(2),
            strict=True,
        ):
            torch.gather((right.mT @ left).flatten(2), 2, indices, out=blocks)
        membership = torch.block_diag(*(torch.ones(1, size) for size in group_sizes)).to(design)
        return cls(
            waves, gram.view(*design.shape[:2], 4 * len(group_sizes), -1), membership, packing
        )

    def assemble_lower_triangle(self, group_variances: Tensor, block_weights: Tensor) -> Tensor:
        """Sum the Gram blocks. The entries above the diagonal of the result are not valid.

        Parameters
        ----------
        group_variances : (P, F, G) Tensor
        block_weights : (P, F, 2, 2) complex Tensor
            wwᴴ for the part weights w.

        Returns
        -------
        (P, F, R, R) complex Tensor
        """
        coefficients = group_variances[..., None] * block_weights.flatten(2)[:, :, None]
        packed = (split_complex(coefficients.flatten(2)) @ self.gram).flatten(2)
        row_count = self.packing.row_count
        entries = packed.gather(2, self.packing.unpack_indices.expand(*packed.shape[:2], -1))
        return torch.view_as_complex(entries.unflatten(2, (row_count, row_count, 2)))

    def compute_block_traces(self, matrix: Tensor) -> Tensor:
        """Compute the trace of a Hermitian matrix times each Gram block.

        Parameters
        ----------
        matrix : (P, F, R, R) complex Tensor

        Returns
        -------
        (P, F, G, 2, 2) complex Tensor
        """
        indices = self.packing.triangle_indices.expand(*matrix.shape[:2], -1)
        triangle = torch.view_as_real(matrix).flatten(2).gather(2, indices).unflatten(2, (2, -1))
        triangle *= self.packing.trace_weights
        packed = triangle.new_zeros(*triangle.shape[:3], self.gram.shape[-1])
        packed.scatter_add_(3, self.packing.entry_indices.expand_as(triangle), triangle)
        sums = torch.view_as_complex(self.gram @ packed.mT)
        sums = sums.unflatten(2, (-1, 2, 2))
        return sums.conj() + sums.mT

    def project_rows(self, part_weights: Tensor, rows: Tensor) -> Tensor:
        """Compute Φᴴx.

        Parameters
        ----------
        part_weights : (P, F, 2) complex Tensor
        rows : (P, F, R) complex Tensor
            x.

        Returns
        -------
        (P, F, J) complex Tensor
        """
        weighted_rows = (part_weights.conj()[..., None] * rows[:, :, None]).flatten(2)
        stored_rows = split_complex(weighted_rows[..., : self.waves.shape[-1]])
        return torch.view_as_complex(self.waves @ stored_rows.mT)

    def sum_waves(self, part_weights: Tensor, amplitudes: Tensor) -> Tensor:
        """Compute Φa.

        Parameters
        ----------
        part_weights : (P, F, 2) complex Tensor
        amplitudes : (P, F, J) complex Tensor
            a.

        Returns
        -------
        (P, F, R) complex Tensor
        """
        padding = (0, 2 * self.packing.row_count - self.waves.shape[-1])
        parts = torch.nn.functional.pad(multiply_by_real(amplitudes, self.waves), padding)
        return (part_weights[..., None] * parts.unflatten(2, (2, -1))).sum(2)


def _build_packing(
    row_count: int, stored_count: int, flat_positions: Tensor | None, device: torch.device
) -> _Packing:
    columns, rows = np.triu_indices(row_count)  # by column, so that the first few have most entries
    representatives = entry_indices = np.arange(len(rows))
    if flat_positions is not None:
        positions = flat_positions.numpy(force=True).transpose(1, 0, 2)
        terms = [positions[rows] - positions[columns], positions[rows, :, 2:]]
        keys = np.rint(np.concatenate(terms, -1) / POSITION_RESOLUTION).astype(np.int64)
        keys = np.ascontiguousarray(keys.reshape(len(rows), -1))
        records = keys.view(f"V{keys[0].nbytes}")[:, 0]  # sorts far faster than rows of numbers
        _, representatives, entry_indices = np.unique(
            records, return_index=True, return_inverse=True
        )

    parts = np.arange(2)[:, None]
    block_rows = (rows[representatives] + row_count * parts).clip(max=stored_count - 1)[:, None]
    block_columns = (columns[representatives] + row_count * parts).clip(max=stored_count - 1)
    column_indices = np.unique(block_columns)
    square_indices = np.empty((row_count, row_count), np.int64)
    square_indices[rows, columns] = square_indices[columns, rows] = entry_indices
    arrays = (
        column_indices,
        stored_count * np.searchsorted(column_indices, block_columns) + block_rows,
        square_indices[..., None] + len(representatives) * parts.T,
        2 * (row_count * rows + columns) + parts,
        entry_indices,
        np.where(rows == columns, 0.5, 1.0),
    )
    return _Packing(row_count, *(torch.tensor(array.ravel(), device=device) for array in arrays))
