"""The default engine "wave": a Gaussian process of plane waves, with sampled phases."""

import logging

import torch

from zetafield.cabin_models.validation import format_list
from zetafield.inference.threads import map_in_order
from zetafield.magnitude.field import MagnitudeField
from zetafield.magnitude.near_field import fit_near_field
from zetafield.magnitude.phases import CHAIN_COUNT, sample_phases
from zetafield.magnitude.survey import Survey

BATCH_VALUE_COUNT = 2**16  # bins × positions × chains × 2; a step then stays in the CPU's cache

logger = logging.getLogger(__name__)


class WaveEngine:
    """See `zetafield.magnitude.registry.MagnitudeEngine`."""

    default_settings = None

    def fit_field(
        self, survey: Survey, settings: None, device: torch.device, seed: int
    ) -> MagnitudeField:
        """Sample the phases of every bin, and fit kriged levels to the bins in a near field.

        Parameters
        ----------
        survey : Survey
        settings : None
        device : torch.device
        seed : int
            Seed of the sampler.

        Returns
        -------
        MagnitudeField
        """
        magnitudes_by_bin = survey.normalized_magnitudes.T
        kriged_levels = [
            fit_near_field(survey.positions, magnitudes, k)
            for magnitudes, k in zip(magnitudes_by_bin, survey.wavenumbers, strict=True)
        ]
        positions, wavenumbers, magnitudes = (
            torch.tensor(values, device=device)
            for values in (survey.positions, survey.wavenumbers, magnitudes_by_bin)
        )
        batch_size = max(1, BATCH_VALUE_COUNT // (2 * CHAIN_COUNT * len(positions)))
        batches = map_in_order(
            lambda batch: sample_phases(positions, *batch, seed),
            list(zip(wavenumbers.split(batch_size), magnitudes.split(batch_size), strict=True)),
            device,
        )
        phase_samples = [samples for batch in batches for samples in batch]

        field = MagnitudeField(survey, phase_samples, kriged_levels)
        if field.near_field.any():
            frequencies = format_list(field.frequencies[field.near_field].tolist())
            logger.info("The levels at %s Hz indicate a near field, and are kriged.", frequencies)
        return field


ENGINE = WaveEngine()
