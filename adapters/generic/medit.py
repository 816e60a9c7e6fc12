"""Medit's text meshes, of first or second order. Each cell's reference number is its group."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zetafield.adapters.common.input_files import make_malformed_file_error
from zetafield.adapters.common.mesh_data import (
    Block,
    MeshData,
    build_linear_block,
    get_corner_nodes,
    get_node_count,
    group_by_tag,
)
from zetafield.adapters.common.number_parsing import parse_number_array
from zetafield.adapters.common.text_decoding import decode_text
from zetafield.adapters.registry import ContentType, Reader
from zetafield.cabin_models.mesh.cells import CELL_SHAPES, get_linear_type, hash_node_sets
from zetafield.cabin_models.validation import InputError

CELL_TYPES = {
    "edges": "line", "edgesp2": "line3", "triangles": "triangle", "trianglesp2": "triangle6",
    "quadrilaterals": "quad", "quadrilateralsq2": "quad9", "tetrahedra": "tetra",
    "tetrahedrap2": "tetra10", "prisms": "wedge", "prismsp2": "wedge18", "pyramids": "pyramid",
    "pyramidsp2": "pyramid14", "hexahedra": "hexahedron", "hexaedra": "hexahedron",
    "hexahedraq2": "hexahedron27",
}  # fmt: skip
# Programs differ in the order of the other nodes of these cells, so only the corners are used.
CORNER_ONLY_TYPES = ("wedge18", "pyramid14", "hexahedron27")
# Gmsh writes second-order cells under these first-order keywords.
GMSH_ROW_WIDTHS = {
    "triangles": (7,), "quadrilaterals": (9, 10), "tetrahedra": (11,), "hexahedra": (21, 28),
}  # fmt: skip
KEYWORD_PATTERN = re.compile(r"(?<!\S)([A-Za-z]{2}\w*)")
VOLUME_KEYWORD_PATTERN = re.compile(r"(tetrahedra|prisms|pyramids|hexahedra)[pq]\d")


class MeditReader(Reader):
    """See `zetafield.adapters.registry.Reader`."""

    suffixes = (".mesh",)
    content_types = (ContentType.MESH,)

    def read_contents(self, path: Path, content_type: ContentType) -> dict[str, MeshData]:
        """Return the file's mesh."""
        _, *parts = KEYWORD_PATTERN.split(re.sub("#.*", "", decode_text(path.read_bytes())))
        sections = list(zip(map(str.lower, parts[::2]), parts[1::2], strict=True))
        texts = dict(sections)
        dimension = texts.get("dimension", "").strip()
        if dimension not in ("2", "3") or "vertices" not in texts:
            raise make_malformed_file_error("Medit", "no Dimension of 2 or 3, or no Vertices")
        vertices = _parse_rows("vertices", texts["vertices"], int(dimension) + 1, float)
        tagged_blocks = []
        for keyword, text in sections:
            if keyword in CELL_TYPES:
                cell_type = CELL_TYPES[keyword]
                rows = _parse_rows(keyword, text, get_node_count(cell_type) + 1, np.int64)
                block = Block(cell_type, rows[:, :-1] - 1)
                if cell_type in CORNER_ONLY_TYPES or rows.shape[1] > get_node_count(cell_type) + 1:
                    block = build_linear_block(get_linear_type(cell_type), block.nodes)
                if len(rows):
                    tagged_blocks.append((block, rows[:, -1]))
            elif VOLUME_KEYWORD_PATTERN.fullmatch(keyword):
                raise InputError(
                    f"The Medit cell type {keyword!r} is not supported. Export cells of first or "
                    "second order."
                )
        mesh = MeshData(
            points=vertices[:, : int(dimension)],
            blocks=[block for block, _ in tagged_blocks],
            surfaces=group_by_tag(tagged_blocks, 2),
            domains=group_by_tag(tagged_blocks, 3),
        )
        _validate_faces(mesh.blocks)
        return {"": mesh}


def _validate_faces(blocks: Sequence[Block]) -> None:
    """Gmsh omits prisms and pyramids, which leaves their faces without a cell."""
    cell_blocks = [block for block in blocks if block.dimension == 3]
    face_keys = [
        hash_node_sets(get_corner_nodes(block)) for block in blocks if block.dimension == 2
    ]
    if not cell_blocks or not face_keys:
        return
    unmatched_keys = np.concatenate(face_keys)
    for block in cell_blocks:
        for face in CELL_SHAPES[get_linear_type(block.cell_type)].faces:
            cell_keys = hash_node_sets(block.nodes[:, face])
            unmatched_keys = unmatched_keys[~np.isin(unmatched_keys, cell_keys)]
    if unmatched_keys.size:
        raise InputError(
            f"{unmatched_keys.size} faces belong to no cell; expected none. Gmsh omits prisms and "
            "pyramids from a Medit file, so export a .msh file instead."
        )


def _parse_rows(keyword: str, text: str, min_width: int, number_type: type) -> np.ndarray:
    """Parse a row count and the rows."""
    numbers = parse_number_array(text.strip(), number_type)
    for width in (min_width, *GMSH_ROW_WIDTHS.get(keyword, ())):
        if numbers is not None and numbers.size and len(numbers) - 1 == float(numbers[0]) * width:
            return numbers[1:].reshape(-1, width)
    raise make_malformed_file_error("Medit", f"{keyword!r} does not have the declared rows")


READER = MeditReader()
