"""Public functions for impedance inference, and the selection of the torch device."""

import logging
import sys
from collections.abc import Callable, Iterable

import torch

from zetafield.cabin_models.validation import InputError
from zetafield.inference.engine_selection import select_engine
from zetafield.inference.registry import DEFAULT_ENGINE
from zetafield.inference.result import PatchResult
from zetafield.inference.solver_error import add_solver_error
from zetafield.neural.training import ProgressCallback
from zetafield.virtual_array.measurement import Measurement

logger = logging.getLogger(__name__)


def infer_impedance(
    measurement: Measurement, *, engine: object = DEFAULT_ENGINE, device: str = "auto"
) -> PatchResult:
    """Infer the surface impedance of the patch under one array.

    Parameters
    ----------
    measurement : Measurement
    engine : str or engine settings
        "wave", "siren", or a `Siren` instance.
    device : str
        "cpu", "cuda" or "cuda:N". "auto" selects a CUDA GPU if there is one and it is faster.

    Returns
    -------
    PatchResult

    Examples
    --------
    >>> result = infer_impedance(Measurement(frequencies, positions, pressure))
    >>> result.zeta[result.trusted]
    """
    return infer_patches([measurement], engine=engine, device=device)[0]


def infer_patches(
    measurements: Iterable[Measurement],
    *,
    engine: object = DEFAULT_ENGINE,
    device: str = "auto",
    on_patch: Callable[[], object] = lambda: None,
    on_progress: ProgressCallback | None = None,
) -> list[PatchResult]:
    """Infer the surface impedance of many patches, in batches.

    Parameters
    ----------
    measurements : iterable of Measurement
    engine, device
        See `infer_impedance`.
    on_patch : callable
        Called without arguments after each completed patch.
    on_progress : callable, optional
        Receives each increment of completed work, in patches. If it is omitted, the SIREN engine
        prints a percentage to a terminal.

    Returns
    -------
    list of PatchResult
        In the order of `measurements`.
    """
    selection = select_engine(engine)
    measurements = list(measurements)
    torch_device = select_device(selection.refine_device(device, measurements))
    logger.info("Inferring %d patches on %s with %s", len(measurements), torch_device, selection)
    results = {}
    for index, result in selection.engine.infer_patches(
        measurements, selection.settings, torch_device, on_progress
    ):
        results[index] = add_solver_error(result, measurements[index].solver_std)
        on_patch()
    return [results[index] for index in range(len(results))]


def select_device(name: str) -> torch.device:
    """Resolve a device name, and raise `InputError` if the device is not available.

    Parameters
    ----------
    name : str
        "auto", "cpu", "cuda" or "cuda:N".

    Returns
    -------
    torch.device
    """
    _validate_import_order()
    if name == "cpu":
        return torch.device(name)
    gpu_names = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name == "auto":
        return torch.device("cuda" if gpu_names else "cpu")
    if name in gpu_names or (name == "cuda" and gpu_names):
        return torch.device(name)
    valid_names = ", ".join(["auto", "cpu", *gpu_names])
    raise InputError(f"The device {name!r} is not available; expected one of {valid_names}.")


def _validate_import_order() -> None:
    """On Linux, torch binds to NGSolve's BLAS if that is loaded first, and crashes the process."""
    load_order = [name for name in list(sys.modules) if name in ("torch._C", "ngsolve_openblas")]
    if sys.platform == "linux" and load_order[0] != "torch._C":
        raise InputError(
            "ngsolve was imported before torch, which would crash Python. Put `import torch` "
            "above `import ngsolve`, and restart Python."
        )
