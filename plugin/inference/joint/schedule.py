"""The order of the iterations: a local fit, two competing tracks on few bins, then all bins."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from zetafield.cabin_models.materials.families import select_families
from zetafield.inference.joint.admittance_curve import NODE_SINES, AdmittanceCurve
from zetafield.inference.joint.array_data import ArrayData
from zetafield.inference.joint.direct_sound import locate_source
from zetafield.inference.joint.iteration import (
    Iterate,
    JointEstimate,
    Stage,
    expand_estimate,
    maximize_expansion,
    run_iteration,
)
from zetafield.inference.joint.setup_errors import Setup
from zetafield.inference.joint.wave_model import Group
from zetafield.inference.layered.posterior import FALLBACK_LOG_PRIOR
from zetafield.inference.layered.search import select_search_bins
from zetafield.inference.wave.calibration import Calibration, drop_outlying_channels
from zetafield.inference.wave.direct_wave import estimate_direct_direction
from zetafield.inference.wave.field import fit_field
from zetafield.inference.wave.flat_basis import FlatBasis

TRACK_STAGES = (
    Stage(
        offset_tolerance=0.05,
        angle_tolerance=0.2,
        deviation_range=(1e-3, 1),
        evanescent_scale=1,
        search_direction=True,
        allow_fallback=False,
    ),
    Stage(
        offset_tolerance=0.017,
        angle_tolerance=0.03,
        deviation_range=(1e-4, 1),
        evanescent_scale=10,
        search_direction=True,
        allow_fallback=False,
    ),
    Stage(
        offset_tolerance=0.005,
        angle_tolerance=0.005,
        deviation_range=(1e-8, 1),
        evanescent_scale=100,
        variance_step_count=4,
    ),
)
SEARCH_STAGE = Stage(
    offset_tolerance=0.003, angle_tolerance=0.003, evanescent_scale=1e3, variance_step_count=3
)
FINAL_STAGE = Stage()
MAX_FINAL_ITERATIONS = 5
CONVERGED_EVIDENCE_CHANGE = 0.25  # nats per bin and cluster
MAX_FINAL_EVIDENCE_CHANGE = 2.0  # nats per bin and cluster
MAX_CHANGE_AFTER_SEARCH = 20.0  # nats per bin and cluster
FITS_PER_TRACK = 2
# The likelihood of a small array rests on its prior of the field, and barely separates the tracks.
# These are the powers of that likelihood, of a model's Occam factor and of its prior.
LIKELIHOOD_WEIGHT = 0.01
OCCAM_WEIGHT = 0.35
PRIOR_WEIGHT = 0.5
MAX_TRACK_DEFICIT = 60.0  # nats
MAX_BLOCK_BINS = 256
MIN_BLOCK_BINS = 32
MAX_BLOCK_VALUES = 2**14  # bins × microphones
MAX_SOURCE_BINS = 10
INITIAL_VARIANCE_FRACTION = 0.01  # of the local engine's defaults; a smaller one grows too slowly


def start_estimate(data: ArrayData) -> tuple[JointEstimate, Tensor]:
    """Fit a locally reacting plane in each bin, and find the direct sound and broken channels.

    Parameters
    ----------
    data : ArrayData

    Returns
    -------
    estimate : JointEstimate
    is_dropped : (C, M) bool Tensor
    """
    patches = data.patches
    few_bins = patches.make_bin_slice(MAX_SOURCE_BINS)
    directions = estimate_direct_direction(patches.select_bins(few_bins))
    basis = FlatBasis(patches.radius, directions, data.azimuth_count)
    fit, field = fit_field(basis, patches)
    cluster_fits = [
        drop_outlying_channels(basis[row], patches[row], fit[row], field[row])[0]
        for row in (slice(index, index + 1) for index in range(patches.patch_count))
    ]
    is_dropped = torch.cat([item.calibration.dropped for item in cluster_fits])
    cluster_admittance, variance, variances = (
        torch.cat([getattr(item.fit, name) for item in cluster_fits])
        for name in ("admittance", "posterior_variance", "variances")
    )
    best_cluster = variance.argmin(0, keepdim=True)
    admittance = cluster_admittance.gather(0, best_cluster)[0].numpy(force=True)
    usable = data.drop_microphones(is_dropped).patches.select_bins(few_bins)
    source = torch.nn.functional.pad(directions.mean(0), (0, 1))
    # A small array cannot tell a curved wavefront from echoes.
    if not (any(data.coordinates.curvatures) or data.is_small):
        source = locate_source(usable, directions.mean(0))

    floor = INITIAL_VARIANCE_FRACTION * variances.new_tensor([*basis.initial_variances, 0])
    variances = torch.nn.functional.pad(variances.maximum(floor), (1, 0))
    if source[2] > 0:
        variances[..., Group.DIRECT] = 1
        variances[..., Group.BEAM : Group.NOISE] *= INITIAL_VARIANCE_FRACTION
    corrections = np.repeat(admittance[:, None], len(NODE_SINES), 1)
    estimate = JointEstimate(
        curve=AdmittanceCurve(data.frequencies, data.measurement.air, None, corrections),
        bin_variance=np.zeros(len(data.bins)),
        setup=np.zeros(len(Setup)),
        drift=data.measurement.tolerances.drift,
        sensor_errors=Calibration.make_identity(patches).errors,
        source=source,
        variances=variances,
    )
    return estimate, is_dropped


def run_tracks(data: ArrayData, estimate: JointEstimate) -> list[Iterate]:
    """Follow the locally reacting families and the others apart, and keep the better track.

    An expansion about a local β cannot judge a strongly angle-dependent one, or the reverse, so the
    two are compared by the array's own likelihood.

    Parameters
    ----------
    data : ArrayData
    estimate : JointEstimate

    Returns
    -------
    list of Iterate
        The better track, which follows the best fits of both. A small array may not tell them
        apart; then both are returned, the better first.
    """
    families, tracks = select_families(data.measurement.material_prior), []
    expanded = expand_estimate(data, estimate, TRACK_STAGES[0])
    for is_local in (True, False):
        searched = [family for family in families if family.is_local == is_local]
        iterate = maximize_expansion(data, expanded, TRACK_STAGES[0], searched)
        for stage in TRACK_STAGES[1:]:
            followed = replace(iterate.estimate, fits=iterate.estimate.fits[: FITS_PER_TRACK + 1])
            iterate = run_iteration(data, followed, stage)
        tracks.append(iterate)
    best, other = sorted(tracks, key=lambda track: -track.log_evidence)
    if data.is_small:
        return [best, other][: 1 + (best.log_evidence - other.log_evidence < MAX_TRACK_DEFICIT)]
    fits = [fit for track in (best, other) for fit in track.estimate.fits[:FITS_PER_TRACK]]
    return [replace(best, estimate=replace(best.estimate, fits=fits))]


def weigh_tracks(tracks: Sequence[Iterate]) -> list[tuple[float, Iterate]]:
    """Return the converged `tracks` with their probabilities, the most probable first."""
    log_weights = []
    for track in tracks:
        best = track.posterior.candidates[0]
        log_prior = best.hypothesis.log_prior + (0 if best.fit else FALLBACK_LOG_PRIOR)
        # At convergence the expansion has no gain left, so its evidence is the Occam factor.
        log_weights.append(
            LIKELIHOOD_WEIGHT * track.log_evidence
            + OCCAM_WEIGHT * min(best.evidence, 0)
            + PRIOR_WEIGHT * log_prior
        )
    return sorted(zip(softmax(log_weights), tracks, strict=True), key=lambda pair: -pair[0])


def refine_estimate(data: ArrayData, track: Iterate) -> Iterate:
    """Search again on all bins of `data`, then iterate from a `track` to convergence."""
    classes = {fit.family.is_local for fit in track.estimate.fits}
    families = select_families(data.measurement.material_prior)
    families = [family for family in families if family.is_local in classes]
    searched = run_iteration(
        data, track.estimate.resample(data.frequencies), SEARCH_STAGE, families
    )
    iterate = _iterate_to_convergence(searched)
    if _compute_evidence_change(searched, iterate) < MAX_CHANGE_AFTER_SEARCH:
        return iterate
    # The search saw a poor fit of the field, and may have dropped the right family for good.
    return _iterate_to_convergence(run_iteration(data, iterate.estimate, FINAL_STAGE, families))


def _iterate_to_convergence(iterate: Iterate) -> Iterate:
    for _ in range(MAX_FINAL_ITERATIONS):
        previous, iterate = iterate, run_iteration(iterate.data, iterate.estimate, FINAL_STAGE)
        change = _compute_evidence_change(previous, iterate)
        if change < CONVERGED_EVIDENCE_CHANGE:
            break
    return replace(iterate, is_converged=change < MAX_FINAL_EVIDENCE_CHANGE)


def _compute_evidence_change(first: Iterate, second: Iterate) -> float:
    """Return the absolute change of the log evidence, in nats per bin and cluster."""
    return abs(second.log_evidence - first.log_evidence) / second.solution.log_evidence.numel()


def refine_block(data: ArrayData, converged: Iterate) -> Iterate:
    """Fit a further block of bins, `data`, from the `converged` fit of the first block."""
    iterate = run_iteration(data, converged.estimate.resample(data.frequencies), FINAL_STAGE)
    if iterate.estimate.bin_variance.any():
        return run_iteration(data, iterate.estimate, FINAL_STAGE)
    return iterate


def split_blocks(data: ArrayData) -> list[ArrayData]:
    """Split `data` into interleaved blocks of bins, which bounds the memory."""
    max_bins = min(max(MAX_BLOCK_VALUES // data.rows.size, MIN_BLOCK_BINS), MAX_BLOCK_BINS)
    block_count, indices = ceil(len(data.bins) / max_bins), np.arange(len(data.bins))
    return [data.select_bins(indices[offset::block_count]) for offset in range(block_count)]


def select_track_data(data: ArrayData) -> ArrayData:
    """Keep the bins of `data` on which the tracks run. A small array needs many more."""
    if data.is_small:
        return split_blocks(data)[0]
    return data.select_bins(select_search_bins(data.frequencies))
