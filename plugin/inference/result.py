"""Result types of the inference of one patch."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from zetafield.cabin_models.spectrum import ImpedanceSpectrum, format_bins
from zetafield.virtual_array.setup import SetupErrors


@dataclass(frozen=True)
class ChannelFault:
    """A channel that self-calibration dropped or corrected.

    Attributes
    ----------
    channel : int
    dropped : bool
        Whether the channel was excluded from the fit.
    gain : complex
        Measured over fitted pressure, as the median over the band.
    shift : float
        Maximum distance of the channel's microphones from their specified positions, in m.
    name : str or None
        The channel's name in the user's files; None unless the patch was read from files.
    """

    channel: int
    dropped: bool
    gain: complex
    shift: float
    name: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class PatchResult(ImpedanceSpectrum):
    """The impedance spectrum of one patch, pooled across frequency, with its diagnostics.

    Attributes
    ----------
    zeta_unpooled : (F,) complex ndarray
        Z/(ρc) of each bin before pooling.
    admittance_std_unpooled : (F,) ndarray
        Standard error of ``1 / zeta_unpooled``.
    complexity : (F,) ndarray
        The complexity C of the fitted field.
    input_index : float
        The index I of the measured pressure; NaN for a single layer of microphones.
    channel_faults : tuple of ChannelFault
    setup_errors : SetupErrors
    pressure : callable
        Maps (N, 3) points near the array, in m, to the (N, F) fitted complex pressure in Pa.
    """

    zeta_unpooled: np.ndarray
    admittance_std_unpooled: np.ndarray
    complexity: np.ndarray
    input_index: float
    channel_faults: tuple[ChannelFault, ...]
    setup_errors: SetupErrors = field(default_factory=SetupErrors)
    pressure: Callable[[np.ndarray], np.ndarray]

    def __repr__(self) -> str:
        return (
            f"<PatchResult: {format_bins(self.frequencies)}, {self.trusted.sum()} trusted, "
            f"{len(self.channel_faults)} channel faults>"
        )
