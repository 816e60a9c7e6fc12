"""Results that are built without inference, to test and to time the report."""

import csv
from dataclasses import replace

import numpy as np

from zetafield.cabin_models.air import STANDARD_AIR
from zetafield.cabin_models.angular_response import ANGLES, AngularResponse
from zetafield.cabin_models.materials.families import FAMILIES
from zetafield.cabin_models.materials.fitted import MaterialFit, ModelPosterior
from zetafield.config.schema import load_study
from zetafield.inference.reasons import Reason
from zetafield.inference.result import ChannelFault, PatchResult
from zetafield.results.aggregation import aggregate_patches
from zetafield.results.outputs import prepare_output, write_results
from zetafield.results.results import StudyResult
from zetafield.results.surface_result import SurfaceResult
from zetafield.virtual_array.geometry import TwoLayerArray
from zetafield.virtual_array.setup import HAND_PLACED, Estimate, SetupErrors

# A spreadsheet formula, HTML, mathtext, a path separator and a template expression.
UNSAFE_NAME = '=1+1 <img src=x onerror="alert(1)"> </script> $\\x$ Tür/{{ 7*7 }}'
# 30 mm of 20,000 Pa·s/m², which are the priors' medians. Only the thickness is determined.
FELT_FIT = MaterialFit(
    models=(
        ModelPosterior(
            family=FAMILIES["miki"],
            weight=1.0,
            coordinates=np.zeros(2),
            covariance=np.diag([0.02, 0.6]) ** 2,
            discrepancy=0.01,
        ),
    ),
    band=(200.0, 1200.0),
    air=STANDARD_AIR,
)
SETUP_ERRORS = replace(
    SetupErrors.from_tolerances(HAND_PLACED),
    standoff=Estimate(-0.0012, 0.0003),
    tilt=Estimate(np.radians(1.5), np.radians(0.25)),
)


def build_patch(frequencies, zeta, std, reasons="", **fields):
    """Build a patch from `zeta`, `std` and `reasons` that broadcast to `frequencies`."""
    zeta, std = (np.full(len(frequencies), values) for values in (zeta, std))
    return PatchResult(
        frequencies=frequencies,
        zeta=zeta,
        admittance_std=std,
        reasons=np.full(len(frequencies), reasons, object),
        air=STANDARD_AIR,
        zeta_unpooled=zeta,
        admittance_std_unpooled=std,
        complexity=np.zeros(len(frequencies)),
        input_index=0.0,
        pressure=None,
        **{"channel_faults": (), **fields},
    )


def build_surface(patches, placements=(), **spectrum_fields):
    """Aggregate `patches`, and replace `spectrum_fields` of their mean."""
    spectrum = replace(aggregate_patches(patches), **spectrum_fields)
    return SurfaceResult(TwoLayerArray(), list(placements), [], patches, spectrum, None)


def build_felt_surface(frequencies, patch_count, placements=()):
    """Build felt that does not react locally, with noisy low bins and a discarded third patch."""
    generator = np.random.default_rng(0)
    admittance = np.array([1 / FELT_FIT.get_zeta(frequencies, angle) for angle in ANGLES])
    response = AngularResponse(admittance, np.full(admittance.shape, 0.01))
    reasons = np.full(len(frequencies), "", object)
    reasons[frequencies < 260] = Reason.TOO_NOISY
    patches = [
        build_patch(
            frequencies,
            1 / (admittance[6] + generator.normal(0, 0.004, (len(frequencies), 2)) @ [1, 1j]),
            0.006,
            Reason.INHOMOGENEOUS if index == 2 else reasons,
            angular_response=response,
            setup_errors=SETUP_ERRORS,
            channel_faults=(ChannelFault(19, True, 0j, 0.0, "channel 20"),) if index == 1 else (),
        )
        for index in range(patch_count)
    ]
    fit = replace(FELT_FIT, band=(float(frequencies[0]), float(frequencies[-1])))
    return build_surface(patches, placements, angular_response=response, material_fit=fit)


def build_shelf_surface(frequencies):
    """Build a resonant panel whose resistance is 1.5 in every bin."""
    reactance = 4 * (frequencies / 500 - 500 / frequencies)
    return build_surface([build_patch(frequencies, 1.5 + 1j * reactance, 0.002)])


def build_glass_surface(frequencies):
    """Build near-rigid trim, whose lowest bins cannot be told from a rigid wall."""
    return build_surface([build_patch(frequencies, 180 - 60j, 1.2 / frequencies)])


def write_surfaces(directory, surfaces, **result_fields):
    """Write the files of a result with `surfaces` by name, as a run does, and return the report."""
    study = load_study({"surfaces": {name: {} for name in surfaces}})
    frequencies = next(iter(surfaces.values())).spectrum.frequencies
    result = StudyResult(frequencies, STANDARD_AIR, [], surfaces, **result_fields)
    write_results(prepare_output(directory, study, None, plan_only=False), result, study, 1.0)
    return directory / "report.html"


def read_csv_rows(path):
    """Read a CSV file of a result as dicts of text."""
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))
