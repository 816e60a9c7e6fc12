"""The packed covariance against dense products of the design matrix."""

import numpy as np
import pytest
import torch

import zetafield as zf
from zetafield.inference.wave.covariance import WaveCovariance
from zetafield.inference.wave.flat_basis import FlatBasis

GRID = zf.TwoLayerArray().positions
DISPLACED_GRID = GRID + np.random.default_rng(0).normal(0, 1e-6, GRID.shape)


@pytest.mark.parametrize(
    ("second_array", "zero_row_count", "max_entry_count"),
    [(0.7 * GRID, 0, 110), (DISPLACED_GRID, 0, 528), (GRID, 10, 528)],
)
def test_matches_dense_products(second_array, zero_row_count, max_entry_count):
    generator = torch.Generator().manual_seed(0)
    positions, wavenumbers = (
        torch.tensor(np.array([GRID, second_array])),
        torch.tensor([[3.0, 40], [9, 25]]),
    )
    directions = torch.tensor([[0.3, -0.5], [0.9, 0.1]]).double()
    basis = FlatBasis(torch.full((2,), 0.05).double(), directions, 8)
    design = basis.build_design_matrix(wavenumbers.double(), positions)
    design[:, :, 1, len(GRID) - zero_row_count :] = 0
    flat_positions = None if zero_row_count else positions
    covariance = WaveCovariance.from_design(
        design, basis.group_sizes, flat_positions, zero_row_count
    )
    assert covariance.gram.shape[-1] <= max_entry_count

    weights = torch.randn(2, 2, 2, dtype=torch.complex128, generator=generator)
    variances = torch.rand(2, 2, len(basis.group_sizes), dtype=torch.float64, generator=generator)
    waves = (weights[..., None, None] * design).sum(2)
    terms = torch.stack([group @ group.mH for group in waves.split(basis.group_sizes, -1)], 2)
    expected = (variances[..., None, None] * terms).sum(2)
    block_weights = weights[..., None] * weights.conj()[..., None, :]
    actual = covariance.assemble_lower_triangle(variances, block_weights)
    torch.testing.assert_close(actual.tril(), expected.tril(), rtol=0, atol=1e-11)

    traces = (covariance.compute_block_traces(expected) * block_weights[:, :, None]).sum((-2, -1))
    torch.testing.assert_close(traces, torch.einsum("pfmn,pfgnm->pfg", expected, terms))
    rows = expected[..., 0]
    round_trip = covariance.sum_waves(weights, covariance.project_rows(weights, rows))
    torch.testing.assert_close(round_trip, (terms.sum(2) @ rows[..., None])[..., 0])
