"""From the `engine` argument to a registered engine and its settings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from zetafield.cabin_models.validation import resolve_name
from zetafield.inference.registry import ENGINES, Engine

if TYPE_CHECKING:
    from zetafield.virtual_array.measurement import Measurement


@runtime_checkable
class DevicePreference(Protocol):
    """An optional member of an `Engine`. Without it, the device "auto" is a GPU if there is one."""

    def is_faster_on_cpu(self, measurements: Sequence[Measurement]) -> bool:
        """Return whether the CPU finishes these `measurements` first, counting CUDA's start."""


@dataclass(frozen=True)
class EngineSelection:
    """An engine with its settings. Its ``repr`` is part of a checkpoint's key."""

    name: str
    settings: Any
    engine: Engine = field(repr=False)

    def __str__(self) -> str:
        return f"{self.name}: {self.settings}" if vars(self.settings) else self.name

    def refine_device(self, name: str, measurements: Sequence[Measurement]) -> str:
        """Replace the device `name` "auto" by "cpu" if that is faster for these `measurements`."""
        if name == "auto" and isinstance(self.engine, DevicePreference):
            return "cpu" if self.engine.is_faster_on_cpu(measurements) else name
        return name


def select_engine(engine: object) -> EngineSelection:
    """Look up an engine in `ENGINES`.

    Parameters
    ----------
    engine : str, settings or EngineSelection
        A name, which selects the default settings, or an instance of an engine's `settings_type`.

    Returns
    -------
    EngineSelection
    """
    if isinstance(engine, EngineSelection):
        return engine
    for name, candidate in () if isinstance(engine, str) else ENGINES.items():
        if isinstance(engine, candidate.settings_type):
            return EngineSelection(name, engine, candidate)
    name = resolve_name("engine", str(engine), ENGINES)
    return EngineSelection(name, ENGINES[name].settings_type(), ENGINES[name])
