"""From a posterior over curves to the material models that explain it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from zetafield.cabin_models.materials.fitted import MaterialFit, ModelPosterior
from zetafield.inference.layered.discrepancy import compute_discrepancy
from zetafield.inference.layered.likelihood import MarginalLikelihood
from zetafield.inference.layered.posterior import AdmittancePosterior, Candidate
from zetafield.inference.layered.search import FamilyFit, optimize_family

POLISH_STEP_COUNT = 12
MAX_INTEGRATED_DISCREPANCY = 0.01  # of |β|


def summarize_material(
    posteriors: Sequence[tuple[float, AdmittancePosterior]],
) -> MaterialFit | None:
    """Optimize each probable family again, with its discrepancy integrated out.

    Parameters
    ----------
    posteriors : sequence of (float, AdmittancePosterior)
        Competing posteriors with their weights, the most probable first.

    Returns
    -------
    MaterialFit or None
        None if the best candidate follows no family.
    """
    best = posteriors[0][1]
    if best.candidates[0].fit is None:
        return None
    models = [
        replace(model, weight=weight * model.weight)
        for weight, posterior in posteriors
        for model in _optimize_models(posterior)
    ]
    models.sort(key=lambda model: -model.weight)
    total_weight = sum(model.weight for model in models)
    frequencies = best.likelihood.frequencies
    return MaterialFit(
        models=tuple(replace(model, weight=float(model.weight / total_weight)) for model in models),
        band=(float(frequencies[0]), float(frequencies[-1])),
        air=best.likelihood.air,
    )


def _optimize_models(posterior: AdmittancePosterior) -> list[ModelPosterior]:
    groups: dict[FamilyFit, list[tuple[float, Candidate]]] = defaultdict(list)
    for weight, candidate in zip(posterior.weights, posterior.candidates, strict=True):
        if candidate.fit:
            groups[candidate.fit].append((weight, candidate))
    likelihood, models = posterior.widened_likelihood, []
    features = posterior.basis.evaluate(likelihood.sine_squared)
    for fit, group in groups.items():
        weights = [weight for weight, _ in group]
        curve_std = np.sqrt(np.average([item.curve_std**2 for _, item in group], 0, weights))
        # The model is used without its discrepancy, so it has to follow the data by itself.
        curve_std *= min(1, MAX_INTEGRATED_DISCREPANCY / compute_discrepancy(curve_std))
        shared = likelihood.add_shared_errors((features * curve_std)[..., curve_std > 0])
        (optimum,) = optimize_family(
            MarginalLikelihood(shared),
            fit.family,
            fit.coordinates[None],
            [fit.hypothesis],
            POLISH_STEP_COUNT,
        )
        discrepancy = np.sqrt(np.average([item.discrepancy**2 for _, item in group], 0, weights))
        models.append(
            ModelPosterior(
                family=fit.family,
                weight=sum(weights),
                coordinates=optimum.coordinates,
                covariance=np.linalg.inv(optimum.hessian),
                discrepancy=float(discrepancy),
            )
        )
    return models
