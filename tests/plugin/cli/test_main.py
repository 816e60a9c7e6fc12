"""The options that all commands share, and the libraries that each entry point loads."""

import logging
import subprocess
import sys
from importlib.metadata import version

import pytest

from zetafield.adapters.registry import WRITERS
from zetafield.cli import main
from zetafield.cli.arguments import COMMANDS

from tests.support.common import needs_solver

MESSAGES = {
    logging.DEBUG: "a debug record",
    logging.INFO: "an info record",
    logging.WARNING: "a warning record",
}


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


def list_loaded_packages(code):
    process = run_python(f"{code}\nimport sys; print(*sys.modules, file=sys.stderr)")
    assert process.returncode == 0, process.stderr
    return {name.split(".")[0] for name in process.stderr.split()}


def test_prints_the_version(capsys):
    with pytest.raises(SystemExit) as error_info:
        main(["--version"])
    assert (error_info.value.code, capsys.readouterr().out) == (
        0,
        f"zetafield {version('zetafield')}\n",
    )


def test_prints_help_without_loading_numpy_or_torch():
    argument_lists = [["--help"], ["--version"], *([name, "--help"] for name in COMMANDS)]
    packages = list_loaded_packages(
        "from contextlib import suppress\n"
        "from zetafield.cli import main\n"
        f"for arguments in {argument_lists}:\n"
        "    with suppress(SystemExit): main(arguments)"
    )
    assert packages & {"zetafield", "numpy", "torch"} == {"zetafield"}


def test_lists_a_registered_writer_in_the_help(monkeypatch, capsys):
    monkeypatch.setitem(WRITERS, "toy", object())
    monkeypatch.setenv("COLUMNS", "200")  # a line may break at a hyphen
    with pytest.raises(SystemExit):
        main(["apply", "--help"])
    assert "comsol, nastran, abaqus, ansys, getdp, comsol-transient, toy" in " ".join(
        capsys.readouterr().out.split()
    )


@pytest.mark.parametrize(
    ("arguments", "min_level"),
    [
        ("points study.yaml", logging.WARNING),
        ("--verbose points study.yaml", logging.DEBUG),
        ("points study.yaml --verbose", logging.DEBUG),
    ],
)
def test_logs_warnings_always_and_other_records_if_verbose(
    monkeypatch, capsys, arguments, min_level
):
    def log_each_level(*arguments):
        for level, message in MESSAGES.items():
            logging.getLogger("zetafield.workflows").log(level, message)
        return []

    monkeypatch.setattr("zetafield.workflows.microphone_export.export_microphones", log_each_level)
    assert main(arguments.split()) == 0
    output = capsys.readouterr()
    actual = [line.rpartition(": ")[2] for line in output.err.splitlines()]
    assert actual == [message for level, message in MESSAGES.items() if level >= min_level]
    assert "record" not in output.out
    package_logger = logging.getLogger("zetafield")
    assert (package_logger.handlers, package_logger.level) == ([], logging.NOTSET)


def test_logs_the_steps_and_the_traceback_of_an_error_if_verbose(tmp_path, capsys):
    (study_path := tmp_path / "study.yaml").write_text("surfaces: [rear]")
    assert main(["points", str(study_path), "--verbose"]) == 2
    log_text = capsys.readouterr().err
    assert f"INFO zetafield.config.loader: Reading settings from {study_path}" in log_text
    assert "Traceback" in log_text
    assert log_text.splitlines()[-1].startswith("zetafield: cabin.path is missing")


def test_imports_inference_without_file_or_plot_libraries():
    packages = list_loaded_packages("from zetafield import infer_patches")
    assert "torch" in packages
    assert not packages & {
        "meshio", "trimesh", "pyvista", "matplotlib", "pydantic", "rich", "ngsolve",
    }  # fmt: skip


@needs_solver
@pytest.mark.skipif(sys.platform != "linux", reason="the BLAS conflict occurs on Linux only")
def test_raises_an_error_if_ngsolve_is_imported_before_torch():
    process = run_python("import ngsolve, zetafield; zetafield.infer_patches([])")
    assert "Put `import torch` above" in process.stderr
