"""A study on a typical solver export: quadratic cells, five per wavelength.

Unlike those of an exact field, the nodal values include the solver's discretisation error.
Requires the extra `fem`.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import yaml

import zetafield as zf
from zetafield.adapters.fields import write_field
from zetafield.adapters.meshes import write_cabin
from zetafield.cabin_models.fem import Piston, solve
from zetafield.cabin_models.sedan import SPEAKER_SURFACE, build_sedan, sedan_materials
from zetafield.results.results import StudyResult
from zetafield.workflows.demo import write_sedan_demo

from benchmarks.metrics import compute_coverage

MIN_FREQUENCY = 200  # Hz
FREQUENCY_STEP = 100  # Hz
CELLS_PER_WAVELENGTH = 5


def _print_table(title: str, result: StudyResult) -> None:
    print(f"| {title} | MAE α | Error of 1/ζ | Trusted bins | Coverage |\n|---|---|---|---|---|")
    for name, surface in result.surfaces.items():
        spectrum = surface.spectrum
        absorption_error, admittance_error = surface.mean_absolute_errors
        errors = abs(1 / spectrum.zeta - 1 / surface.prescribed_zeta)
        print(
            f"| {name} | {absorption_error:.4f} | {admittance_error:.4f} "
            f"| {spectrum.trusted.sum()} of {len(errors)} "
            f"| {compute_coverage(errors / spectrum.admittance_std):.0%} |"
        )


def main() -> None:
    """Print the errors from the nodal values, and from the solution at the microphones."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bins", type=int, default=9, help="100 Hz apart, from 200 Hz")
    frequencies = MIN_FREQUENCY + FREQUENCY_STEP * np.arange(parser.parse_args().bins, dtype=float)
    cabin = build_sedan(cell_size=zf.Air().sound_speed / frequencies[-1] / CELLS_PER_WAVELENGTH)
    field = solve(cabin, sedan_materials(), Piston(SPEAKER_SURFACE), frequencies, order=2)
    with TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        mesh_path, field_path = directory / "fine.msh", directory / "fine.vtu"
        study = yaml.safe_load(write_sedan_demo(directory).read_text())
        study |= {"cabin": {"path": mesh_path}, "guidance": False, "verify": None}
        write_cabin(mesh_path, cabin)
        write_field(field_path, cabin, frequencies, field.pressure(cabin.points))
        nodal_result = zf.run_study(study | {"field": {"path": field_path}, "solve": None})
        # Like a live model, the solver evaluates its shape functions at the microphones.
        solver = {
            "frequencies": frequencies.tolist(),
            "source": {"surface": SPEAKER_SURFACE},
            "order": 2,
        }
        evaluated_result = zf.run_study(study | {"solve": solver})
    _print_table("Nodal values", nodal_result)
    _print_table("Evaluated at the microphones", evaluated_result)


if __name__ == "__main__":
    main()
