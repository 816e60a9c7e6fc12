"""The command `comsol-check`, against the COMSOL stand-in."""

import re

from zetafield.cli import main

CHECK_COUNT = 16


def test_passes_every_check(comsol_client, capsys):
    comsol_client.java.impedanceName = "Zn"
    assert main(["comsol-check", "--comsol-version", "6.3", "--cores", "2"]) == 0
    assert len(re.findall("^ok ", capsys.readouterr().out, re.MULTILINE)) == CHECK_COUNT
    assert not comsol_client.java.tags()


def test_lists_each_wrong_assumption_and_continues(comsol_client, capsys, monkeypatch):
    comsol_client.java.impedanceName = "Zi"
    monkeypatch.setattr(
        "zetafield.workflows.boundary_export.write_impedance_features", lambda *arguments: None
    )
    monkeypatch.setattr("zetafield.adapters.comsol.exports.MESH_EXPORT_SWITCHES", ())
    monkeypatch.setattr("zetafield.adapters.comsol.model_tree.STEP_MAPS", ("mesh",))
    assert main(["comsol-check"]) == 1
    output = capsys.readouterr().out
    assert len(output.splitlines()) == CHECK_COUNT
    for expected in (
        "FAILED selections in an exported mesh: Found None; expected [6].",
        "FAILED pressure after writing back twice: error",
        "FAILED the setting Store in Output is read",
        "ok     1/zeta from the live model",
    ):
        assert expected in output
