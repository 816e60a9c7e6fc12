"""A reference sedan of about 3 m³, meshed by Netgen. x runs to the rear and z up."""

import logging
from typing import Any

import numpy as np

from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.fem import FluidModel
from zetafield.cabin_models.fem.netgen_mesh import TETRA10_ORDER
from zetafield.cabin_models.fem.solver_import import load_ngsolve
from zetafield.cabin_models.materials import (
    AirGap,
    Constant,
    JohnsonChampouxAllard,
    Material,
    Miki,
    Opening,
    ResonantPanel,
)
from zetafield.cabin_models.outlines import (
    Outline,
    build_layer_outline,
    extrude_outline,
    offset_path,
)

SPEAKER_SURFACE = "speaker"
EAR_POSITIONS = [(x, y, 0.97) for x in (1.4, 2.25) for y in (-0.42, -0.26, 0.26, 0.42)]  # m
WINDOW_AREA = 0.5  # m², each side

SIDE_VIEW: Outline = [
    ((0.0, 0.0), "floor mat", 0.0),
    ((1.75, 0.0), "body", 0.0),
    ((1.75, 0.28), "seat cushion", -0.025),
    ((2.2, 0.26), "seat back", -0.025),
    ((2.45, 0.78), "back shelf", -0.008),
    ((2.95, 0.8), "glass", 0.025),
    ((2.3, 1.17), "headlining", 0.055),
    ((0.85, 1.17), "glass", 0.03),
    ((0.05, 0.8), "dashboard", -0.02),
    ((0.5, 0.74), "dashboard", -0.03),
    ((0.45, 0.45), "body", 0.0),
    ((0.0, 0.35), "body", 0.0),
]
FRONT_VIEW: Outline = [
    ((-0.68, -0.1), "body", 0.0),
    ((0.68, -0.1), "door lining", 0.025),
    ((0.73, 0.86), "side windows", 0.01),
    ((0.55, 1.35), "body", 0.0),
    ((-0.55, 1.35), "side windows", 0.01),
    ((-0.73, 0.86), "door lining", 0.025),
]
FRONT_SEAT: Outline = [
    ((0.85, -0.1), "body", 0.0),
    ((1.45, -0.1), "seat back", 0.0),
    ((1.66, 0.78), "seat back", 0.0),
    ((1.48, 0.8), "seat back", 0.02),
    ((1.33, 0.27), "seat cushion", 0.035),
    ((0.85, 0.28), "body", 0.0),
]
SEAT_CENTRE = 0.34  # m, |y|
SEAT_WIDTH = 0.44  # m
HEADREST_CENTRE = (1.6, 0.97)  # m, (x, z)
HEADREST_RADIUS = 0.11  # m
SPEAKER_CENTRE = (0.62, 0.2)  # m, (x, z)
SPEAKER_RADIUS = 0.08  # m

SEAT_FOAM = JohnsonChampouxAllard(
    thickness=0.06,
    resistivity=15000,
    porosity=0.97,
    tortuosity=1.3,
    viscous_length=1e-4,
    thermal_length=2.5e-4,
)
HEADLINER_FELT = Miki(thickness=0.015, resistivity=60000)
ROOF_GAP = AirGap(thickness=0.025)  # behind HEADLINER_FELT
AIR_DOMAIN = "air"

logger = logging.getLogger(__name__)


def sedan_materials(*, windows_open: bool = False, porous: bool = False) -> dict[str, Material]:
    """Build the materials of the sedan's trim. The surface "body" is rigid and has none.

    Parameters
    ----------
    windows_open : bool
        Whether the side windows are openings instead of glass.
    porous : bool
        Whether the seats and the headlining are left out, as `build_sedan_domains` models them.

    Returns
    -------
    dict of str to Material
        By surface name.
    """
    glass = Constant(200)
    materials: dict[str, Material] = {
        "seat cushion": SEAT_FOAM,
        "seat back": SEAT_FOAM,
        "headrest": Miki(thickness=0.04, resistivity=60000),
        "floor mat": Miki(thickness=0.025, resistivity=30000),
        "headlining": Miki(thickness=0.03, resistivity=20000),
        "door lining": Constant(39),
        "back shelf": ResonantPanel(mass=0.8, resonance=520, resistance=1.5),
        "dashboard": ResonantPanel(mass=2.0, resonance=650, resistance=20),
        "glass": glass,
        "side windows": Opening(area=WINDOW_AREA) if windows_open else glass,
    }
    if porous:
        for name in ("seat cushion", "seat back", "headlining"):
            del materials[name]
    return materials


def build_sedan_domains() -> dict[str, FluidModel]:
    """Build the equivalent fluids of ``build_sedan(porous=True)``, by domain name."""
    return {
        "front seats": SEAT_FOAM,
        "rear seat": SEAT_FOAM,
        "headlining": HEADLINER_FELT,
        "roof gap": ROOF_GAP,
    }


def build_sedan(*, cell_size: float = 0.18, porous: bool = False) -> Cabin:
    """Mesh the sedan's air with curved tetrahedra. Needs the extra `fem`.

    Parameters
    ----------
    cell_size : float
        Maximum cell size, in m.
    porous : bool
        Whether the seats' foam, the headlining and the gap behind it are meshed too, as the
        domains of `build_sedan_domains`. The air has the same shape.

    Returns
    -------
    Cabin
        With the surfaces of `sedan_materials`, "body", "speaker", and one for each domain.
    """
    load_ngsolve()
    geometry = _build_geometry(cell_size, porous)
    mesh = geometry.GenerateMesh(maxh=cell_size, curvaturesafety=2, grading=0.8)
    mesh.SecondOrder()

    # Netgen numbers nodes, domains and face descriptors from 1.
    elements = mesh.Elements3D().NumPy()
    cells = elements["nodes"][:, np.argsort(TETRA10_ORDER)] - 1
    cell_domains = np.array([mesh.GetMaterial(index) for index in elements["index"].tolist()])
    logger.info("Meshed the sedan with %d cells", len(cells))
    cabin = Cabin.from_cells(mesh.Coordinates(), {"tetra10": cells[cell_domains == AIR_DOMAIN]})
    wall_faces = np.arange(len(cabin.boundary.faces))
    for name in build_sedan_domains() if porous else ():
        cabin = cabin.with_porous_domain(name, {"tetra10": cells[cell_domains == name]})
        wall_faces = np.setdiff1d(wall_faces, cabin.surfaces[name])

    faces = mesh.Elements2D().NumPy()
    descriptor_names = np.array([descriptor.bcname for descriptor in mesh.FaceDescriptors()])
    face_names = descriptor_names[faces["index"] - 1]
    walls = {}
    for name in np.unique(face_names).tolist():
        named_faces = cabin.find_faces(faces["nodes"][face_names == name, :3] - 1)
        if (named_faces := np.intersect1d(named_faces, wall_faces)).size:
            walls[name] = named_faces
    return cabin.with_surfaces(walls)


def _build_geometry(cell_size: float, porous: bool) -> Any:
    """Build the OpenCASCADE solids, with named faces."""
    from netgen import occ

    cross_section = extrude_outline(FRONT_VIEW, 0, -1, 5)
    air = interior = extrude_outline(SIDE_VIEW, 1, -1, 2) * cross_section
    x, z = HEADREST_CENTRE
    for y in (-SEAT_CENTRE, SEAT_CENTRE):
        headrest = occ.Sphere((x, y, z), HEADREST_RADIUS)
        headrest.faces.name = "headrest"
        air = air - _extrude_seat(y, inset=0.0) - headrest
    air.faces["seat cushion"].maxh = 0.6 * cell_size  # small, and bounded by sharp edges
    air.solids.name = AIR_DOMAIN

    x, z = SPEAKER_CENTRE
    cylinder = occ.Cylinder((x, -1, z), occ.Y, SPEAKER_RADIUS, 1)
    speaker = air.faces["door lining"].Min(occ.Y) * cylinder
    speaker.faces.name = SPEAKER_SURFACE
    domains = _build_domain_solids(interior, cross_section) if porous else []
    return occ.OCCGeometry(occ.Glue([air, speaker, *domains]))


def _build_domain_solids(interior: Any, cross_section: Any) -> list[Any]:
    """Build the foam around the front seats' rigid cores, and the layers behind the walls."""
    solids = []
    for y in (-SEAT_CENTRE, SEAT_CENTRE):
        foam = _extrude_seat(y, inset=0.0) * interior - _extrude_seat(y, SEAT_FOAM.thickness)
        foam.solids.name = "front seats"
        solids.append(foam)
    felt_depth = HEADLINER_FELT.thickness
    for name, surface_names, depths in [
        ("rear seat", ("seat cushion", "seat back"), (0.0, SEAT_FOAM.thickness)),
        ("headlining", ("headlining",), (0.0, felt_depth)),
        ("roof gap", ("headlining",), (felt_depth, felt_depth + ROOF_GAP.thickness)),
    ]:
        indices = [index for index, edge in enumerate(SIDE_VIEW) if edge[1] in surface_names]
        path = SIDE_VIEW[indices[0] : indices[-1] + 2]
        layer = extrude_outline(build_layer_outline(path, *depths), 1, -1, 2) * cross_section
        layer.solids.name = name
        solids.append(layer)
    return solids


def _extrude_seat(y: float, inset: float) -> Any:
    """Build the front seat that is centred on `y`, with each face moved inwards by `inset` m."""
    outline = offset_path([FRONT_SEAT[-1], *FRONT_SEAT, FRONT_SEAT[0]], -inset)[1:-1]
    return extrude_outline(outline, 1, y - SEAT_WIDTH / 2 + inset, SEAT_WIDTH - 2 * inset)
