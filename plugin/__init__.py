"""Surface impedance of vehicle cabin trim from a small microphone array, virtual or real."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zetafield.adapters.material_files import read_material, write_material
    from zetafield.cabin_models.air import Air
    from zetafield.cabin_models.materials.families import MaterialPrior
    from zetafield.cabin_models.validation import InputError
    from zetafield.inference.api import infer_impedance, infer_patches
    from zetafield.inference.material_fit import fit_material
    from zetafield.inference.siren.settings import Siren
    from zetafield.magnitude.api import reconstruct_magnitude
    from zetafield.magnitude.prb_settings import Prb
    from zetafield.results.stored import open_results
    from zetafield.virtual_array.geometry import TwoLayerArray
    from zetafield.virtual_array.measurement import Measurement
    from zetafield.virtual_array.setup import SetupTolerances
    from zetafield.workflows.boundary_export import apply_impedance
    from zetafield.workflows.calibration import calibrate_microphones
    from zetafield.workflows.comparison import compare_results
    from zetafield.workflows.material_fitting import fit_materials
    from zetafield.workflows.measurement_check import check_measurement
    from zetafield.workflows.microphone_export import export_microphones
    from zetafield.workflows.study import plan_study, run_study
    from zetafield.workflows.survey import run_survey
    from zetafield.workflows.verification import verify_impedance

__all__ = [
    "Air",
    "InputError",
    "MaterialPrior",
    "Measurement",
    "Prb",
    "SetupTolerances",
    "Siren",
    "TwoLayerArray",
    "apply_impedance",
    "calibrate_microphones",
    "check_measurement",
    "compare_results",
    "export_microphones",
    "fit_material",
    "fit_materials",
    "infer_impedance",
    "infer_patches",
    "open_results",
    "plan_study",
    "read_material",
    "reconstruct_magnitude",
    "run_study",
    "run_survey",
    "verify_impedance",
    "write_material",
]

# Each name is loaded on first use, so that importing the package does not load torch.
_MODULE_BY_NAME = {
    "Air": "cabin_models.air",
    "InputError": "cabin_models.validation",
    "MaterialPrior": "cabin_models.materials.families",
    "SetupTolerances": "virtual_array.setup",
    "Measurement": "virtual_array.measurement",
    "Prb": "magnitude.prb_settings",
    "Siren": "inference.siren.settings",
    "TwoLayerArray": "virtual_array.geometry",
    "apply_impedance": "workflows.boundary_export",
    "calibrate_microphones": "workflows.calibration",
    "check_measurement": "workflows.measurement_check",
    "compare_results": "workflows.comparison",
    "export_microphones": "workflows.microphone_export",
    "fit_material": "inference.material_fit",
    "fit_materials": "workflows.material_fitting",
    "infer_impedance": "inference.api",
    "infer_patches": "inference.api",
    "open_results": "results.stored",
    "plan_study": "workflows.study",
    "read_material": "adapters.material_files",
    "reconstruct_magnitude": "magnitude.api",
    "run_study": "workflows.study",
    "run_survey": "workflows.survey",
    "verify_impedance": "workflows.verification",
    "write_material": "adapters.material_files",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'zetafield' has no attribute {name!r}")
    return getattr(import_module(f"zetafield.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
