"""Writers of the files of Nastran, Ansys and Abaqus."""

import numpy as np

from zetafield.cabin_models.mesh.cells import NO_NODE

from tests.support.meshes import collect_surface_faces

FIRST_GRID_ID = 1001
FLUID_PROPERTY_ID = 50
ABAQUS_ASSEMBLY = """\
*Heading
** a comment
*Part, name=Cube
*Include, input=cube.inc
*Elset, elset=Air, generate
7, 7, 1
*End Part
*Assembly, name=Assembly
*Instance, name=Cube-1, part=Cube
*End Instance
*Instance, name="Cube 2", part=CUBE
{offset}, 0., 0.
0., 0., 0., 0., 0., 1., 90.
*End Instance
*Elset, elset=_Top_S2, internal, instance="Cube 2"
7,
*Surface, type=ELEMENT, name=Top
_Top_S2, S2
*Surface, name=Sides
Cube-1.7, S3
Cube-1.Air, S4
*End Assembly
*Material, name=Air
*Acoustic Medium
141344.
*Density
{density},
"""


def write_nastran(path, cabin, *, scale=1000, density=1.2e-12, sound_speed=343200.0):
    """Write a Nastran deck of fluid tetrahedra, with shells on separate, coincident grids.

    Parameters
    ----------
    path : Path
    cabin : Cabin
    scale : float
        Deck units per metre.
    density, sound_speed : float
        Of the air, in deck units.
    """
    triangles, surface_indices = collect_surface_faces(cabin)
    first_shell_grid_id = FIRST_GRID_ID + len(cabin.points)
    lines = [
        "SOL 108",
        "CEND",
        "BEGIN BULK",
        f"PSOLID,{FLUID_PROPERTY_ID},1,,,,,PFLUID",
        f"MAT10,1,,{density},{sound_speed}",
    ]
    for property_id, name in enumerate(cabin.surfaces, 1):
        lines += [f'$HMNAME PROP {property_id:20}"{name}" 4', f"PSHELL,{property_id},2,1."]

    for first_id, nodes in (
        (FIRST_GRID_ID, np.arange(len(cabin.points))),
        (first_shell_grid_id, np.unique(triangles)),
    ):
        for node, point in zip(nodes, cabin.points[nodes] * scale, strict=True):
            x, y, z = (f"{value:16.9E}" for value in point)
            lines += [f"GRID*   {first_id + node:16}{'':16}{x}{y}", f"*       {z}"]

    elements = [
        ("CTETRA", FLUID_PROPERTY_ID, nodes + FIRST_GRID_ID) for nodes in cabin.cells["tetra"]
    ]
    elements += [
        ("CTRIA3", surface_index + 1, nodes + first_shell_grid_id)
        for surface_index, nodes in zip(surface_indices, triangles, strict=True)
    ]
    for element_id, (card_name, property_id, grid_ids) in enumerate(elements, 1):
        fields = (card_name, element_id, property_id, *grid_ids)
        lines.append("".join(f"{field:8}" for field in fields))
    path.write_text("\n".join([*lines, "ENDDATA\n"]))


def write_punch(path, grid_ids, frequencies, values, *, sort=1, polar=False, subcase=1):
    """Append the pressures of a frequency response to a Nastran punch file.

    Parameters
    ----------
    path : Path
    grid_ids : (n,) int array_like
    frequencies : (F,) array_like
    values : (n, F) complex ndarray
    sort : {1, 2}
        A block for each frequency, or one for each grid.
    polar : bool
        Magnitude and phase, instead of real and imaginary parts.
    subcase : int
    """
    parts = (
        (abs(values), np.degrees(np.angle(values)) % 360) if polar else (values.real, values.imag)
    )
    parts = np.stack(parts, axis=-1)
    if sort == 1:
        positions = [f"$FREQUENCY = {frequency:15.7E}" for frequency in frequencies]
        keys, parts = [f"{grid_id:10}       S" for grid_id in grid_ids], parts.swapaxes(0, 1)
    else:
        positions = [f"$POINT ID = {grid_id:11}  IDENTIFIED BY FREQUENCY" for grid_id in grid_ids]
        keys = [f"{frequency:16.6E} S" for frequency in frequencies]
    output_type = "MAGNITUDE-PHASE" if polar else "REAL-IMAGINARY"
    lines = []
    for position, block in zip(positions, parts, strict=True):
        lines += ["$TITLE   = CABIN", "$SUBTITLE=", "$LABEL   =", "$DISPLACEMENTS"]
        lines += [f"${output_type} OUTPUT", f"$SUBCASE ID = {subcase:11}", position]
        for key, (first, second) in zip(keys, block, strict=True):
            for start, value in ((key, first), ("-CONT-", 0), ("-CONT-", second), ("-CONT-", 0)):
                lines.append(f"{start:18}{value:18.6E}{0:18.6E}{0:18.6E}")
    with path.open("a") as file:
        file.writelines(f"{line:72}{number:8}\n" for number, line in enumerate(lines, 1))


def write_ansys_archive(path, cabin, *, scale=1, density=1.2, seat_cell_count=0):
    """Write a tetrahedral cabin as collapsed FLUID30 bricks, with surfaces as node components.

    Parameters
    ----------
    path : Path
    cabin : Cabin
    scale : float
        File units per metre.
    density : float
        Of the air, in file units.
    seat_cell_count : int
        This many cells, from the first, are the component SEAT, of a fluid ten times as dense.
    """
    cells = cabin.cells["tetra"][:, [0, 1, 2, 2, 3, 3, 3, 3]] + FIRST_GRID_ID
    point_count = len(cabin.points)
    lines = [
        "/COM,ANSYS RELEASE",
        "/PREP7",
        "ET,        1, 30",
        f"NBLOCK,6,SOLID,{FIRST_GRID_ID + point_count:10},{point_count:10}",
    ]
    lines.append("(3i9,6e21.13e3)")
    for node_id, point in enumerate(cabin.points * scale, FIRST_GRID_ID):
        numbers = (np.format_float_scientific(x, 13, False, exp_digits=3).upper() for x in point)
        lines.append(f"{node_id:9}{0:9}{0:9}" + "".join(f"{number:>21}" for number in numbers))
    lines += [
        "N,R5.3,LOC,       -1,",
        f"EBLOCK,19,SOLID,{len(cells):10},{len(cells):10}",
        "(19i10)",
    ]
    for element_id, nodes in enumerate(cells, 1):
        material = 2 if element_id <= seat_cell_count else 1
        fields = (material, 1, 1, 1, 0, 0, 0, 0, 8, 0, element_id, *nodes)
        lines.append("".join(f"{field:10}" for field in fields))
    lines.append(f"{-1:10}")
    components = [
        (name, "NODE", np.setdiff1d(cabin.boundary.faces[faces], NO_NODE) + FIRST_GRID_ID)
        for name, faces in cabin.surfaces.items()
    ]
    components += [("seat", "ELEM", [1, -seat_cell_count])] if seat_cell_count else []
    for name, entity, ids in components:
        lines += [f"CMBLOCK,{name.upper():8},{entity},{len(ids):8}", "(8i10)"]
        rows = (ids[start : start + 8] for start in range(0, len(ids), 8))
        lines += ["".join(f"{field:10}" for field in row) for row in rows]
    for material, factor in ((1, 1), (2, 10)):
        lines.append(f"MPDATA,R5.0, 1,DENS,{material:8}, 1, {factor * density:.9E},")
        lines.append(f"MPDATA,R5.0, 1,SONC,{material:8}, 1, {343.2 * scale:.9E},")
    path.write_text("\n".join([*lines, "/GO", "FINISH\n"]))


def write_abaqus_assembly(directory, scale=1, density=1.2):
    """Write an Abaqus deck with two instances of a cube of 1 m, whose part is in cube.inc.

    Parameters
    ----------
    directory : Path
    scale : float
        Deck units per metre.
    density : float
        Of the air, in deck units.

    Returns
    -------
    Path
        The main file, a.inp.
    """
    corners = [(x, y, z) for z in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))]
    node_lines = [
        f"{10 * number}, {scale * x}, {scale * y}, {scale * z}"
        for number, (x, y, z) in enumerate(corners, 1)
    ]
    element_lines = ["*ELEMENT, TYPE=AC3D8R", "7, 10, 20, 30, 40,", "50, 60, 70, 80"]
    (directory / "cube.inc").write_text("\n".join(["*NODE", *node_lines, *element_lines]))
    path = directory / "a.inp"
    path.write_text(ABAQUS_ASSEMBLY.format(offset=3 * scale, density=density))
    return path
