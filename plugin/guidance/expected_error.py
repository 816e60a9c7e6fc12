"""Prediction of the error of 1/ζ from local properties of the field, without a fit.

The part due to noise is based on the Cramér-Rao bound for a diffuse field of the local level. The
parts due to the set-up and to mismatched microphones are what remains once the engine has
estimated those. The constants were fitted to its errors on the demo sedan. benchmarks/guidance.py
validates them with another source and other trim.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import j0, roots_sh_legendre

from zetafield.cabin_models.mesh.subsampling import subsample_indices
from zetafield.cabin_models.threads import map_on_threads
from zetafield.virtual_array.geometry import TwoLayerArray
from zetafield.virtual_array.setup import AIR_TEMPERATURE, SetupTolerances

EVANESCENT_GROWTH_RATES = np.array([15.0, 40.0])  # 1/m, away from the surface
EVANESCENT_POWERS = np.array([1e-4, 1e-6])  # relative to the propagating waves
SNR_GRID = np.logspace(-2, 14, 65)  # power ratios at which the information is tabulated
GRADIENT_EFFICIENCY = 0.2  # usable fraction of the information in the tangential gradient
NOMINAL_CURVATURE = 0.3  # −(∂²p/∂n²) / (k² p)
NOISE_FACTOR = 0.85  # error due to noise, over the bound
CURVATURE_BIAS_FACTOR = 0.11
MAX_BIAS_FACTOR = 1.2  # error due to bias, over the bound
EDGE_LENGTH_SCALE = 0.034  # m
MISMATCH_NOISE = 0.01  # noise over the local pressure that is equivalent to 1 dB of mismatch
# The error of β per unit of stand-off error, over three derivatives of the apparent β by height.
LOCAL_STANDOFF_FACTOR = 0.6  # the one in the local field
DIFFUSE_STANDOFF_FACTOR = 0.7  # the one for incidence at 45°
EDGE_STANDOFF_FACTOR = 16.0  # |β| EDGE_LENGTH_SCALE / edge distance², for an edge's near field
MIN_EDGE_ADMITTANCE = 0.1  # as the adjacent surface may absorb where this one does not
MAX_ERROR_BOUND = 10.0  # of 1/ζ
MAX_INFORMATION_TABLES = 24  # each bin uses the table of the nearest tabulated bin


@dataclass(frozen=True, eq=False)
class LocalField:
    """Properties of the pressure at N surface points. Indexing selects points.

    Attributes
    ----------
    amplitude : (N, F) ndarray
        |p|, in Pa.
    gradient : (N, F) ndarray
        Magnitude of the tangential gradient, in Pa/m.
    excess_curvature : (N, F) ndarray
        |∂²p/∂n² + NOMINAL_CURVATURE k² p|, in Pa/m².
    standoff_curvature : (N, F) ndarray
        |∂²p/∂n² + k² β² p| in Pa/m². Over k |p|, it is the change of the apparent β with height.
    edge_distance : (N,) ndarray
        Distance to the nearest rim or crease of the surface, in m.
    """

    amplitude: np.ndarray
    gradient: np.ndarray
    excess_curvature: np.ndarray
    standoff_curvature: np.ndarray
    edge_distance: np.ndarray

    def __getitem__(self, indices: np.ndarray | slice) -> "LocalField":
        return LocalField(*(values[indices] for values in vars(self).values()))

    def compute_rms_pressure(self, array: TwoLayerArray) -> np.ndarray:
        """Return the (N, F) RMS of |p| over the footprint of an `array` at each point, in Pa."""
        return np.hypot(
            self.amplitude, float(np.sqrt(2) * array.positions[:, 0].std()) * self.gradient
        )


def predict_error(
    local_field: LocalField,
    array: TwoLayerArray,
    wavenumbers: np.ndarray,
    admittance: np.ndarray,
    noise: np.ndarray,
    nodal_shift: float = 0.0,
    mismatch: float = 0.0,
) -> np.ndarray:
    """Predict the engine's RMS error of 1/ζ for an exactly placed array at each point.

    error = (1 + EDGE_LENGTH_SCALE / edge_distance) sqrt((NOISE_FACTOR bound)² + bias²), where
    bound is the Cramér-Rao bound and the bias saturates at MAX_BIAS_FACTOR bound.

    Parameters
    ----------
    local_field : LocalField
    array : TwoLayerArray
    wavenumbers : (F,) ndarray
        In rad/m.
    admittance : (F,) complex ndarray
        A rough estimate of 1/ζ.
    noise : (F,) ndarray
        Noise amplitude, in Pa.
    nodal_shift : float
        Distance by which the nodal lines are assumed to move towards each point, in m.
    mismatch : float
        Of the microphones, in dB. What self-calibration leaves of it acts as noise.

    Returns
    -------
    (N, F) float32 ndarray
    """
    errors = np.empty(local_field.amplitude.shape, np.float32)
    edge_factor = 1 + EDGE_LENGTH_SCALE / local_field.edge_distance.clip(min=array.footprint / 2)
    # The information is proportional to k², and otherwise varies slowly with frequency.
    table_bins = subsample_indices(len(wavenumbers), MAX_INFORMATION_TABLES)
    tables = [
        _compute_fisher_information(array, k, beta) / k**2
        for k, beta in zip(wavenumbers[table_bins], admittance[table_bins], strict=True)
    ]
    lateral_variance = array.positions[:, 0].var()
    mismatch_noise = MISMATCH_NOISE * mismatch * local_field.compute_rms_pressure(array)

    def fill_bin(bin_index: int) -> None:
        k = wavenumbers[bin_index]
        sigma = np.hypot(noise[bin_index], mismatch_noise[:, bin_index], dtype=float)
        gradient = local_field.gradient[:, bin_index] / sigma
        amplitude = local_field.amplitude[:, bin_index] / sigma - nodal_shift * gradient
        uniform_snr = amplitude.clip(min=0) ** 2
        gradient_snr = GRADIENT_EFFICIENCY * lateral_variance * gradient**2
        snr = (uniform_snr + gradient_snr).clip(min=SNR_GRID[0])

        table = k**2 * tables[abs(table_bins - bin_index).argmin()]
        uniform_information, gradient_information = (
            np.interp(np.log(snr), np.log(SNR_GRID), row) for row in table
        )
        information = uniform_snr * uniform_information + gradient_snr * gradient_information
        bound = (information + MAX_ERROR_BOUND**-2) ** -0.5

        # The engine attributes part of the excess curvature to the impedance.
        curvature = local_field.excess_curvature[:, bin_index]
        bias = CURVATURE_BIAS_FACTOR * (array.d1 + array.d2 / 2) * curvature / (k * sigma)
        saturation = bias**2 / (bias**2 + snr * (MAX_BIAS_FACTOR * bound) ** 2)
        errors[:, bin_index] = (
            edge_factor * bound * np.sqrt(NOISE_FACTOR**2 + MAX_BIAS_FACTOR**2 * saturation)
        )

    map_on_threads(fill_bin, range(len(wavenumbers)))
    return errors


def predict_setup_error(
    local_field: LocalField,
    array: TwoLayerArray,
    wavenumbers: np.ndarray,
    admittance: np.ndarray,
    tolerances: SetupTolerances,
) -> np.ndarray:
    """Predict the RMS error of 1/ζ that the set-up adds, at any level.

    The tilt has no term: the engine determines it from the tangential gradients of all bins.

    Parameters
    ----------
    local_field, array, wavenumbers, admittance
        As for `predict_error`.
    tolerances : SetupTolerances

    Returns
    -------
    (N, F) float32 ndarray
    """
    pressure = local_field.compute_rms_pressure(array).clip(min=1e-30)
    local_gradient = local_field.standoff_curvature / (wavenumbers * pressure)
    diffuse_gradient = wavenumbers * abs(0.5 - admittance**2)
    edge_distance = local_field.edge_distance.clip(min=array.footprint / 2)[:, None]
    edge_gradient = (
        np.hypot(abs(admittance), MIN_EDGE_ADMITTANCE) * EDGE_LENGTH_SCALE / edge_distance**2
    )
    standoff_variance = tolerances.standoff**2 * (
        (LOCAL_STANDOFF_FACTOR * local_gradient) ** 2
        + (DIFFUSE_STANDOFF_FACTOR * diffuse_gradient) ** 2
        + (EDGE_STANDOFF_FACTOR * edge_gradient) ** 2
    )
    # The layers' distance and the sound speed scale the measured gradient.
    scale_error = np.hypot(
        tolerances.layer_spacing / array.d2, tolerances.temperature / (2 * AIR_TEMPERATURE)
    )
    return np.sqrt(standoff_variance + (scale_error * abs(admittance)) ** 2, dtype=np.float32)


def _compute_fisher_information(array: TwoLayerArray, k: float, beta: complex) -> np.ndarray:
    """Tabulate the information on β over `SNR_GRID`, per unit SNR.

    Row 0 is for a pressure that is uniform along the surface, and row 1 for a linear one.
    """
    positions = array.positions
    heights = positions[:, 2]
    lateral_distances = cdist(positions[:, :2], positions[:, :2])
    cosines, propagating_powers = roots_sh_legendre(6)
    powers = np.concatenate([propagating_powers, EVANESCENT_POWERS])[:, None]
    k_normal = np.concatenate([k * cosines, 1j * EVANESCENT_GROWTH_RATES])[:, None]

    profiles = np.cos(k_normal * heights) + 1j * k * beta * np.sin(k_normal * heights) / k_normal
    lateral_correlation = j0(np.sqrt(k**2 - k_normal**2).real[..., None] * lateral_distances)
    covariance = np.einsum("ri,rj,rij->ij", profiles * powers, profiles.conj(), lateral_correlation)
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)

    uniform_sensitivity = np.sin(0.7 * k * heights) / 0.7  # ∂p/∂β for incidence at 45°
    gradient_sensitivity = uniform_sensitivity * positions[:, 0] / positions[:, 0].std()
    projections = np.array([uniform_sensitivity, gradient_sensitivity]) @ eigenvectors
    return abs(projections) ** 2 @ (1 / (np.outer(eigenvalues.clip(min=0), SNR_GRID) + 1))
