"""Cached patch results, keyed by their inputs, the engine's settings and the source code."""

import json
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np

from zetafield.cabin_models import cache
from zetafield.cabin_models.air import Air
from zetafield.cabin_models.angular_response import AngularResponse
from zetafield.cabin_models.materials.fitted import MaterialFit
from zetafield.inference.result import ChannelFault, PatchResult
from zetafield.virtual_array.setup import Estimate, SetupErrors

SerializedResults = dict[str, np.ndarray]  # a group of results, with nothing that needs pickle

NUMERIC_FIELDS = [
    field.name
    for field in fields(PatchResult)
    if field.type is np.ndarray and field.name != "reasons"
]
HASHED_PACKAGES = ("inference", "neural", "virtual_array", "cabin_models", "pipeline")


def serialize_results(results: Sequence[PatchResult]) -> SerializedResults:
    """Convert results to named arrays. Their fitted fields are omitted.

    Parameters
    ----------
    results : sequence of PatchResult
        P results with F bins each.

    Returns
    -------
    dict of str to ndarray
        A (P, F) array for each of `NUMERIC_FIELDS`, two arrays for each angular response, and the
        other fields as JSON in "metadata".
    """
    metadata = [
        {
            "reasons": result.reasons.tolist(),
            "air": vars(result.air),
            "input_index": result.input_index,
            "setup_errors": vars(result.setup_errors),
            "material_fit": result.material_fit.serialize() if result.material_fit else None,
            "faults": [
                [fault.channel, fault.dropped, str(fault.gain), fault.shift]
                for fault in result.channel_faults
            ],
        }
        for result in results
    ]
    arrays = {
        name: np.array([getattr(result, name) for result in results]) for name in NUMERIC_FIELDS
    }
    for index, result in enumerate(results):
        if result.angular_response:
            arrays[f"angular_admittance_{index}"] = result.angular_response.admittance
            arrays[f"angular_std_{index}"] = result.angular_response.std
    return arrays | {"metadata": np.frombuffer(json.dumps(metadata).encode(), np.uint8)}


def deserialize_results(
    serialized: SerializedResults, pressure_functions: Sequence[Callable[[np.ndarray], np.ndarray]]
) -> list[PatchResult]:
    """Rebuild the results that `serialize_results` converted.

    Parameters
    ----------
    serialized : dict of str to ndarray
    pressure_functions : sequence of callable
        The fitted field of each result.

    Returns
    -------
    list of PatchResult
    """
    return [
        PatchResult(
            **{name: serialized[name][index] for name in NUMERIC_FIELDS},
            reasons=np.array(metadata["reasons"], object),
            air=Air(**metadata["air"]),
            input_index=metadata["input_index"],
            channel_faults=tuple(
                ChannelFault(channel, dropped, complex(gain), shift)
                for channel, dropped, gain, shift in metadata["faults"]
            ),
            pressure=pressure_functions[index],
            setup_errors=SetupErrors(
                **{name: Estimate(*values) for name, values in metadata["setup_errors"].items()}
            ),
            material_fit=metadata["material_fit"]
            and MaterialFit.deserialize(metadata["material_fit"]),
            angular_response=_deserialize_response(serialized, index),
        )
        for index, metadata in enumerate(json.loads(serialized["metadata"].tobytes()))
    ]


def _deserialize_response(serialized: SerializedResults, index: int) -> AngularResponse | None:
    if f"angular_std_{index}" not in serialized:
        return None
    return AngularResponse(
        serialized[f"angular_admittance_{index}"], serialized[f"angular_std_{index}"]
    )


def get_checkpoint_path(*key_parts: object) -> Path:
    """Locate the checkpoint of a group of patches, whether or not it exists.

    Parameters
    ----------
    *key_parts : object
        Everything that the results depend on, apart from the source code.

    Returns
    -------
    Path
    """
    # This package is hashed too, as it defines the layout of a checkpoint.
    source_digest = cache.compute_source_digest(*HASHED_PACKAGES)
    digest = cache.compute_digest(source_digest, *key_parts)
    return cache.get_cache_directory() / "patches" / f"{digest}.npz"
