"""The addition of a solver's own error to the result of any engine."""

from dataclasses import replace

import numpy as np

from zetafield.inference.reasons import Reason, is_active, is_mostly_active, is_too_uncertain
from zetafield.inference.result import PatchResult

SIGN_REASONS = [Reason.CONJUGATED, Reason.FLIPPED_NORMAL]
MAX_NEGLIGIBLE_FRACTION = 0.3  # of the std; above it, an engine's material fit is overconfident


def add_solver_error(result: PatchResult, solver_std: np.ndarray | None) -> PatchResult:
    """Widen a result's uncertainty, and revise the reasons that depend on it.

    The error is smooth across frequency, so it is added after an engine's pooling.

    Parameters
    ----------
    result : PatchResult
    solver_std : (F,) ndarray or None
        See `Measurement`.

    Returns
    -------
    PatchResult
    """
    if solver_std is None:
        return result
    admittance, std = 1 / result.zeta, np.hypot(result.admittance_std, solver_std)
    reasons = result.reasons.copy()
    if not is_mostly_active(admittance, std):
        reasons[np.isin(reasons, SIGN_REASONS)] = Reason.TOO_NOISY
    reasons[(reasons == Reason.NOT_PASSIVE) & ~is_active(admittance, std)] = ""
    reasons[(reasons == "") & is_too_uncertain(admittance, std)] = Reason.TOO_NOISY
    response = result.angular_response
    is_negligible = np.median(solver_std / std) < MAX_NEGLIGIBLE_FRACTION
    return replace(
        result,
        admittance_std=std,
        admittance_std_unpooled=np.hypot(result.admittance_std_unpooled, solver_std),
        reasons=reasons,
        angular_response=response and replace(response, std=np.hypot(response.std, solver_std)),
        material_fit=result.material_fit if is_negligible else None,
    )
