"""The waves at the microphones, and the Gaussian fit of their amplitudes.

The pressure's covariance is K = ΦΓΦᴴ + τ·Φ'ΓΦ'ᴴ + noise, where Φ' is the derivative of the waves by
their β. The second term lets each wave's β deviate by chance. It keeps a poor first guess of the
angle dependence from looking certain, and later holds what is left of a drift between takes.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import torch
from torch import Tensor

from zetafield.inference.joint.admittance_curve import AdmittanceCurve
from zetafield.inference.joint.array_data import ArrayData
from zetafield.inference.joint.direct_sound import get_source_position
from zetafield.inference.joint.point_source import evaluate_point_source
from zetafield.inference.joint.waves import build_rings, evaluate_waves
from zetafield.inference.wave.flat_basis import BEAM_DIRECTION_COUNT, BEAM_HALF_WIDTH
from zetafield.inference.wave.likelihood import invert_covariance
from zetafield.inference.wave.patches import Patches
from zetafield.inference.wave.sources import sample_disc

DIRECTION_STEP = 1e-6
MIN_REFLECTION_DENOMINATOR = 0.01


class Group(IntEnum):
    """The position of each variance. The four evanescent rings follow `EVANESCENT`."""

    DEVIATION = 0  # τ
    DIRECT = 1
    BEAM = 2
    GRAZING = 3
    STEEP = 4
    EVANESCENT = 5
    NOISE = 9


WAVE_GROUPS = slice(Group.DIRECT, Group.NOISE)
EVANESCENT_GROUPS = slice(Group.EVANESCENT, Group.NOISE)


@dataclass(frozen=True, eq=False, kw_only=True)
class WaveModel:
    """J waves at given points. The first is the direct sound, whose derivatives stand apart.

    Attributes
    ----------
    values, admittance_derivatives, normal_derivatives : (C, F, M, J) complex Tensor
    lateral_wavenumbers : (F, J, 2) Tensor
        In rad/m.
    node_weights : (F, J, N) complex Tensor
        From β at the nodes to each wave's β.
    powers : (F, J) Tensor
        Each wave's prior variance over that of its group.
    membership : (J, 8) Tensor
        1 where a wave belongs to a group.
    direct_lateral_gradient : (C, F, M, 2) complex Tensor
    direct_node_derivatives : (C, F, M, N) complex Tensor
    direct_source_derivatives : (C, F, M, 2 or 3) complex Tensor
        By the direction, and by the inverse range of a point source.
    """

    values: Tensor
    admittance_derivatives: Tensor
    normal_derivatives: Tensor
    lateral_wavenumbers: Tensor
    node_weights: Tensor
    powers: Tensor
    membership: Tensor
    direct_lateral_gradient: Tensor
    direct_node_derivatives: Tensor
    direct_source_derivatives: Tensor

    @classmethod
    def build(cls, data: ArrayData, points: Tensor, curve: AdmittanceCurve, source: Tensor) -> Self:
        """Evaluate the waves.

        Parameters
        ----------
        data : ArrayData
        points : (C, M, 3) Tensor
            In surface coordinates.
        curve : AdmittanceCurve
        source : (3,) Tensor
            See `locate_source`.

        Returns
        -------
        WaveModel
        """
        k, curvatures = data.wavenumbers, data.coordinates.curvatures
        beam = source[:2] + BEAM_HALF_WIDTH * sample_disc(BEAM_DIRECTION_COUNT, k)
        directions = k[:, None, None] * torch.cat([source[None, :2], beam])
        rings, ring_powers, ring_sizes = build_rings(
            k, data.radius, data.azimuth_count, data.has_guided_waves
        )
        lateral = torch.cat([directions, rings], 1)
        sine_squared = (lateral / k[:, None, None]).square().sum(-1)
        # The waves of a ring share their β.
        repeats = [1] * directions.shape[1] + [2 * data.azimuth_count] * (
            rings.shape[1] // (2 * data.azimuth_count)
        )
        repeats_tensor = torch.tensor(repeats, device=k.device)
        distinct_sines = sine_squared[:, repeats_tensor.cumsum(0) - 1]
        admittance = curve.evaluate(distinct_sines).repeat_interleave(repeats_tensor, 1)
        node_weights = curve.build_node_weights(distinct_sines).repeat_interleave(repeats_tensor, 1)
        waves = evaluate_waves(k, lateral, admittance, points, curvatures)

        sizes = torch.tensor([1, BEAM_DIRECTION_COUNT, *ring_sizes], device=k.device)
        beam_powers = k.new_tensor([1] + [1 / BEAM_DIRECTION_COUNT] * BEAM_DIRECTION_COUNT)
        powers = torch.cat([beam_powers, ring_powers]).repeat(len(k), 1)
        diffuse = slice(len(beam_powers), len(beam_powers) + sum(ring_sizes[:2]))
        powers[:, diffuse] *= _compute_standing_power(
            sine_squared[:, diffuse], admittance[:, diffuse]
        )

        if source[2] > 0:
            field = evaluate_point_source(k, get_source_position(source), points, curve)
            scale = 1 / source[2] / 2
            waves.value[..., 0] = scale * field.value
            waves.normal_derivative[..., 0] = scale * field.gradient[..., 2]
            shifted = source + DIRECTION_STEP * torch.eye(3).to(k)
            jacobian = (get_source_position(shifted) - get_source_position(source)) / DIRECTION_STEP
            lateral_gradient = scale * field.gradient[..., :2]
            node_derivatives = _project_out(scale * field.node_derivatives, field.value)
            source_derivatives = _project_out(
                scale * field.source_gradient @ (jacobian.T + 0j), field.value
            )
        else:
            shifted = source[:2] + DIRECTION_STEP * torch.eye(2).to(k)
            shifted_admittance = curve.evaluate(shifted.square().sum(-1).expand(len(k), -1))
            shifted_waves = evaluate_waves(
                k, k[:, None, None] * shifted, shifted_admittance, points, curvatures
            )
            lateral_gradient = waves.value[..., :1] * (-1j * lateral[:, :1])
            node_derivatives = waves.admittance_derivative[..., :1] * node_weights[:, :1]
            source_derivatives = (shifted_waves.value - waves.value[..., :1]) / DIRECTION_STEP
        waves.admittance_derivative[..., 0] = 0
        lateral[:, 0] = 0
        return cls(
            values=waves.value,
            admittance_derivatives=waves.admittance_derivative,
            normal_derivatives=waves.normal_derivative,
            lateral_wavenumbers=lateral,
            node_weights=node_weights,
            powers=powers,
            membership=torch.eye(len(sizes)).to(k).repeat_interleave(sizes, 0),
            direct_lateral_gradient=lateral_gradient,
            direct_node_derivatives=node_derivatives,
            direct_source_derivatives=source_derivatives,
        )

    def expand_variances(self, variances: Tensor) -> Tensor:
        """Return the (C, F, J) prior variance of each wave from the (C, F, 10) `variances`."""
        return self.powers * (variances[..., WAVE_GROUPS] @ self.membership.T)

    def compute_deviation_covariance(self, variances: Tensor) -> Tensor:
        """Return Φ'ΓΦ'ᴴ, of shape (C, F, M, M), for the (C, F, 10) `variances`."""
        wave_variances = self.expand_variances(variances)[:, :, None]
        derivatives, direct = self.admittance_derivatives, self.direct_node_derivatives
        covariance = scale_columns(derivatives, wave_variances) @ derivatives.mH
        return covariance + (direct * wave_variances[..., :1]) @ direct.mH


@dataclass(frozen=True, eq=False, kw_only=True)
class WaveSolution:
    """The posterior of the amplitudes for given variances.

    Attributes
    ----------
    model : WaveModel
    patches : Patches
        With the estimated errors removed.
    variances : (C, F, 10) Tensor
        See `Group`.
    extra_covariance : (C, F, M, M) complex Tensor
        The term that τ scales.
    precision : (C, F, M, M) complex Tensor
        K⁻¹.
    dual_weights : (C, F, M) complex Tensor
        K⁻¹p.
    gain : (C, F, M, J) complex Tensor
        K⁻¹ΦΓ.
    amplitudes : (C, F, J) complex Tensor
    log_evidence : (C, F) Tensor
    """

    model: WaveModel
    patches: Patches
    variances: Tensor
    extra_covariance: Tensor
    precision: Tensor
    dual_weights: Tensor
    gain: Tensor
    amplitudes: Tensor
    log_evidence: Tensor

    @classmethod
    def solve(
        cls, model: WaveModel, patches: Patches, variances: Tensor, extra_covariance: Tensor
    ) -> Self:
        """Condition the amplitudes on the pressure; see the attributes of the same names."""
        weighted = scale_columns(model.values, model.expand_variances(variances)[:, :, None])
        covariance = weighted @ model.values.mH
        covariance += variances[..., Group.DEVIATION, None, None] * extra_covariance
        precision, log_determinant = invert_covariance(covariance, patches, variances)
        dual_weights = (precision @ patches.pressure[..., None])[..., 0]
        return cls(
            model=model,
            patches=patches,
            variances=variances,
            extra_covariance=extra_covariance,
            precision=precision,
            dual_weights=dual_weights,
            gain=precision @ weighted,
            amplitudes=(dual_weights.conj()[:, :, None] @ weighted)[:, :, 0].conj_physical(),
            log_evidence=-torch.linalg.vecdot(patches.pressure, dual_weights).real
            - log_determinant,
        )

    def fit_offset(self) -> tuple[Tensor, Tensor, Tensor]:
        """Fit an offset of β in each bin, with a prior variance of 1.

        Returns
        -------
        offset : (C, F) complex Tensor
        information : (C, F) Tensor
        weighted_jacobian : (C, F, M) complex Tensor
            K⁻¹ times the derivative of the fitted pressure by the offset.
        """
        jacobian = (self.model.admittance_derivatives @ self.amplitudes[..., None])[..., 0]
        jacobian += self.model.direct_node_derivatives.sum(-1) * self.amplitudes[..., :1]
        weighted_jacobian = (self.precision @ jacobian[..., None])[..., 0]
        information = torch.linalg.vecdot(jacobian, weighted_jacobian).real + 1
        offset = torch.linalg.vecdot(jacobian, self.dual_weights) / information
        return offset, information, weighted_jacobian

    def compute_variance_statistics(self) -> tuple[Tensor, Tensor]:
        """Compare each variance's observed power with its expected power.

        The residual is that after `fit_offset`, so that an error of β is not taken for noise.

        Returns
        -------
        power_ratio, effective_dof : (C, F, 10) Tensor
        """
        offset, information, weighted_jacobian = self.fit_offset()
        residual = self.dual_weights - offset[..., None] * weighted_jacobian
        vectors = torch.stack([residual, weighted_jacobian * information.rsqrt()[..., None]], 2)
        model, variances = self.model, self.variances
        projections = torch.view_as_real(vectors.conj() @ model.values).square().sum(-1)
        wave_forms = (projections * model.powers[:, None]) @ model.membership
        extra_forms = torch.linalg.vecdot(vectors, vectors @ self.extra_covariance.mT).real
        noise_forms = torch.linalg.vecdot(vectors, vectors).real
        forms = torch.cat([extra_forms[..., None], wave_forms, noise_forms[..., None]], -1)

        products = torch.view_as_real(model.values) * torch.view_as_real(self.gain)
        wave_traces = products.sum(2).sum(-1) @ model.membership / variances[..., WAVE_GROUPS]
        extra_trace = (self.precision * self.extra_covariance.conj()).real.sum((-2, -1))
        noise_trace = self.precision.diagonal(dim1=-2, dim2=-1).real.sum(-1)
        traces = torch.cat([extra_trace[..., None], wave_traces, noise_trace[..., None]], -1)
        expected = (traces - forms[:, :, 1]).clamp(min=1e-30)
        return forms[:, :, 0].clamp(min=1e-30) / expected, variances * expected


def scale_columns(matrix: Tensor, factors: Tensor) -> Tensor:
    """Multiply a complex (..., M, J) `matrix` by real (..., 1, J) `factors`, uncast."""
    parts = torch.view_as_real(matrix).flatten(-2) * factors.repeat_interleave(2, -1)
    return torch.view_as_complex(parts.unflatten(-1, (-1, 2)))


def _compute_standing_power(sine_squared: Tensor, admittance: Tensor) -> Tensor:
    """The power of each wave with its reflection, if equal waves arrive from every direction."""
    cosine = (1 - sine_squared).abs().sqrt()
    denominator = (cosine + admittance).abs().square() + MIN_REFLECTION_DENOMINATOR
    power = cosine.square() * (1 + admittance.abs().square()) / denominator
    return power / power.mean(-1, keepdim=True)


def _project_out(columns: Tensor, vector: Tensor) -> Tensor:
    """Remove from (..., M, K) columns their part along (..., M), which the amplitude absorbs."""
    unit = torch.nn.functional.normalize(vector, dim=-1)[..., None]
    return columns - unit * (unit.mH @ columns)
