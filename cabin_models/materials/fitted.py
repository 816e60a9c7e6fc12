"""A material model that was fitted to data, with the uncertainty of its parameters."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from zetafield.cabin_models.air import STANDARD_AIR, Air
from zetafield.cabin_models.angular_response import validate_angle
from zetafield.cabin_models.materials.families import (
    FAMILIES,
    Family,
    build_difference_stencil,
    compute_differences,
)
from zetafield.cabin_models.validation import (
    InputError,
    validate_array,
    validate_frequencies,
    validate_range,
)

# A parameter is undetermined if the data leaves more than this fraction of its prior std.
MAX_DETERMINED_STD_RATIO = 0.5
MAX_DISCREPANCY = 0.1  # of |β|; a model that misses more does not fit
DISCREPANCY_GROWTH = 1.0  # per octave outside the band


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelPosterior:
    """The Gaussian posterior of one family's coordinates.

    Attributes
    ----------
    family : Family
    weight : float
        The family's probability.
    coordinates : (P,) ndarray
    covariance : (P, P) ndarray
    discrepancy : float
        The RMS value of what the family misses in the band, relative to |β|.
    """

    family: Family
    weight: float
    coordinates: np.ndarray
    covariance: np.ndarray
    discrepancy: float


@dataclass(frozen=True, eq=False, kw_only=True)
class MaterialFit:
    """The most probable material model, and the alternatives that the data leaves open.

    ζ is that of the most probable model, so it is causal and passive at every frequency. The
    alternatives widen its interval.

    Attributes
    ----------
    models : tuple of ModelPosterior
        The most probable first.
    band : (float, float)
        The lowest and highest frequency of the data, in Hz.
    air : Air
    """

    models: tuple[ModelPosterior, ...]
    band: tuple[float, float]
    air: Air

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value:.3g}" for name, value in self.parameters.items())
        return f"<MaterialFit: {self.model}, {values}>"

    @property
    def model(self) -> str:
        """The name of the most probable family."""
        return self.models[0].family.name

    @property
    def is_adequate(self) -> bool:
        """Whether the model describes the data to within `MAX_DISCREPANCY`."""
        return self.models[0].discrepancy <= MAX_DISCREPANCY

    @property
    def parameters(self) -> dict[str, float]:
        """The model's parameters in SI units."""
        return {
            name: float(values[0]) for name, values in _expand_parameters(self.models[0]).items()
        }

    @property
    def parameter_std(self) -> dict[str, float]:
        """The standard deviation of each parameter, over the models that have that parameter.

        Models are mixed in the parameter's logarithm, as all parameters are positive.
        """
        expansions = [(model, _expand_parameters(model)) for model in self.models]
        stds = {}
        for name, value in self.parameters.items():
            weights, variances = [], []
            for model, parameters in expansions:
                if name in parameters:
                    estimate, gradient = parameters[name][0], parameters[name][1:]
                    variance = gradient @ model.covariance @ gradient / estimate**2
                    variances.append(variance + np.log(estimate / value) ** 2)
                    weights.append(model.weight)
            stds[name] = value * float(np.sqrt(np.average(variances, weights=weights)))
        return stds

    @property
    def undetermined_parameters(self) -> list[str]:
        """The parameters whose values come from their priors more than from the data."""
        stds = self.parameter_std
        return [
            name
            for name, values in _expand_parameters(self.models[0]).items()
            if stds[name] > MAX_DETERMINED_STD_RATIO * np.linalg.norm(values[1:])
        ]

    def get_zeta(self, frequencies: ArrayLike, angle: float = 0.0) -> np.ndarray:
        """Evaluate ζ under a plane wave, in the air of the fit.

        Parameters
        ----------
        frequencies : (F,) array_like
            In Hz, inside or outside the band.
        angle : float
            From the normal, in radians.

        Returns
        -------
        (F,) complex ndarray
        """
        return self.zeta(frequencies, self.air, angle)

    def zeta(
        self, frequencies: ArrayLike, air: Air = STANDARD_AIR, angle: float = 0.0
    ) -> np.ndarray:
        """Evaluate ζ in any air, as every `Material` does; see `get_zeta`."""
        best = self.models[0]
        admittance = best.family.compute_admittance(
            best.coordinates, *_prepare_arguments(frequencies, angle), air
        )
        return 1 / admittance.reshape(np.shape(frequencies))

    def get_admittance_std(self, frequencies: ArrayLike, angle: float = 0.0) -> np.ndarray:
        """Compute the expected RMS error of ``1 / get_zeta(frequencies, angle)``.

        It covers the parameters, the choice of model, and what each model misses.

        Parameters
        ----------
        frequencies : (F,) array_like
            In Hz.
        angle : float
            From the normal, in radians.

        Returns
        -------
        (F,) ndarray
        """
        flat, sine_squared = _prepare_arguments(frequencies, angle)
        admittance = 1 / self.get_zeta(flat, angle)
        growth = 1 + DISCREPANCY_GROWTH * abs(np.log2(flat / flat.clip(*self.band)))
        variance = np.zeros(len(flat))
        for model in self.models:
            stencil = build_difference_stencil(model.coordinates)
            values = model.family.compute_admittance(stencil, flat, sine_squared, self.air)
            columns = compute_differences(values)[:, 0]
            value, gradient = columns[:, 0], columns[:, 1:]
            variance += model.weight * (
                np.vecdot(gradient, gradient @ model.covariance).real
                + abs(value - admittance) ** 2
                + abs(model.discrepancy * growth * value) ** 2
            )
        return np.sqrt(variance).reshape(np.shape(frequencies))

    def serialize(self) -> dict[str, Any]:
        """Convert to JSON values. The priors are included, so that they can change later."""
        return {
            "band": list(self.band),
            "air": vars(self.air),
            "models": [
                {
                    "model": model.family.name,
                    "weight": model.weight,
                    "discrepancy": model.discrepancy,
                    "priors": {
                        prefix: {name: list(prior) for name, prior in component.priors.items()}
                        for prefix, component in model.family.components.items()
                    },
                    "known_thickness": model.family.known_thickness,
                    "coordinates": model.coordinates.tolist(),
                    "covariance": model.covariance.tolist(),
                }
                for model in self.models
            ],
        }

    @classmethod
    def deserialize(cls, content: dict[str, Any]) -> Self:
        """Rebuild a fit from the `content` that `serialize` gave, or raise `InputError`."""
        try:
            fit = cls._parse_content(content)
            fit._validate_values()
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"The material's posterior is damaged ({error!r}). Restore the file, or write it "
                "again."
            ) from None
        return fit

    @classmethod
    def _parse_content(cls, content: dict[str, Any]) -> Self:
        models = []
        for entry in content["models"]:
            family = FAMILIES[entry["model"]]
            components = {
                prefix: replace(
                    component,
                    priors={name: entry["priors"][prefix][name] for name in component.priors},
                )
                for prefix, component in family.components.items()
            }
            family = replace(
                family, components=components, known_thickness=entry["known_thickness"]
            )
            models.append(
                ModelPosterior(
                    family=family,
                    weight=entry["weight"],
                    coordinates=np.array(entry["coordinates"], float),
                    covariance=np.array(entry["covariance"], float),
                    discrepancy=entry["discrepancy"],
                )
            )
        low, high = content["band"]
        return cls(models=tuple(models), band=(low, high), air=Air(**content["air"]))

    def _validate_values(self) -> None:
        validate_frequencies(np.unique(self.band))
        validate_range("The total weight", sum(model.weight for model in self.models), 0.99, 1.01)
        for model in self.models:
            count = model.family.parameter_count
            validate_array("coordinates", model.coordinates, (count,))
            validate_array("covariance", model.covariance, (count, count))
            validate_range("weight", model.weight, 0, 1.01)
            validate_range("discrepancy", model.discrepancy, 0, np.inf)
        with np.errstate(all="ignore"):
            values = [*self.parameters.values(), *self.get_admittance_std(self.band)]
        if not (np.min(values) >= 0 and np.max(values) < np.inf and self.band[0] < self.band[1]):
            raise InputError("The band, a parameter or an error is not a positive number.")


def _expand_parameters(model: ModelPosterior) -> dict[str, np.ndarray]:
    """Each parameter's (1 + P,) value and gradient by the coordinates."""
    values = model.family.compute_parameters(build_difference_stencil(model.coordinates))
    return {name: compute_differences(value[:, None, None])[0, 0] for name, value in values.items()}


def _prepare_arguments(frequencies: ArrayLike, angle: float) -> tuple[np.ndarray, np.ndarray]:
    validate_angle(angle)
    flat = np.ravel(frequencies).astype(float)
    if (invalid := flat[~(np.isfinite(flat) & (flat > 0))]).size:
        raise InputError(f"frequencies holds {invalid[0]:g}; expected finite values above 0 Hz.")
    return flat, np.full((1, 1), np.sin(angle) ** 2)
