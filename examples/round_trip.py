"""Infer an impedance, write it as a boundary condition and solve again. Needs the extra `fem`."""

from rich import print

import zetafield as zf
from zetafield.adapters.meshes import write_cabin
from zetafield.cabin_models.box import box_cabin

write_cabin("box.msh", box_cabin((0.8, 0.6, 0.5), cell_size=0.2))
felt = {"model": "miki", "thickness": 0.04, "resistivity": 30000}
study = {
    "cabin": {"path": "box.msh"},
    "solve": {"frequencies": [300, 450, 600], "source": {"point": [0.1, 0.1, 0.4]}},
    "surfaces": {"floor": {"material": felt, "placements": 2}},
    "verify": {"ears": [[0.6, 0.2, 0.35], [0.6, 0.4, 0.35]]},
}
zf.run_study(study, "results")
print(*zf.apply_impedance(study, "results").files)
print(zf.verify_impedance(study, "results"))
