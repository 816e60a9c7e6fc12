import subprocess
import sys


def test_fits_compares_and_applies_without_loading_torch():
    names = "zf.fit_material, zf.fit_materials, zf.compare_results, zf.apply_impedance"
    code = f"import sys, zetafield as zf; {names}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
