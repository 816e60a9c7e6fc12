"""Matplotlib figures of the guidance map. They do not require OpenGL."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import BoundaryNorm, Colormap, ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, StrMethodFormatter

from zetafield.cabin_models.validation import resolve_name
from zetafield.guidance.cutaway import VIEWS, Cutaway, draw_cutaway
from zetafield.guidance.map_values import Band, GuidanceMap
from zetafield.guidance.zones import ZONE_LABELS, Zone


class LayerStyle(NamedTuple):
    """The legend label and the colour map of one array of the map."""

    label: str
    colour_map: Colormap


UNKNOWN_COLOUR = "#e8e0f0"
ZONE_COLOURS = ("#cfe8c9", "#e69f00", "#b2182b", "#56b4e9", "#44607f", UNKNOWN_COLOUR)  # by Zone
LAYER_STYLES = {
    "complexity": LayerStyle("Field complexity C", colormaps["viridis"]),
    "nodal": LayerStyle("Nodal depth (dB)", colormaps["magma"]),
    "level": LayerStyle("Level above the noise floor (dB)", colormaps["cividis"]),
    "expected_error": LayerStyle("Expected error of 1/ζ", colormaps["plasma"]),
    "avoid_reason": LayerStyle("Zones", ListedColormap(ZONE_COLOURS)),
}
OVERVIEW_LAYERS = ("complexity", "nodal", "expected_error", "avoid_reason")
# In fractions of the figure.
OVERVIEW_GRID = {
    "left": 0.02,
    "right": 0.98,
    "bottom": 0.2,
    "top": 0.94,
    "wspace": 0.12,
    "hspace": 0,
}
COLOUR_BAR_BOTTOM = 0.15
COLOUR_BAR_HEIGHT = 0.022


def draw_guidance(guidance: GuidanceMap, arrays: np.ndarray | None = None) -> Figure:
    """Draw two cutaway views of each of `OVERVIEW_LAYERS`, with z up.

    The nodal depth is that of the central bin. The other layers are for the whole band.

    Parameters
    ----------
    guidance : GuidanceMap
    arrays : (P, 3) ndarray, optional
        Array centres to mark, in m.

    Returns
    -------
    Figure
    """
    frequencies = guidance.frequencies
    central_frequency = float(frequencies[len(frequencies) // 2])
    title = f"Guidance for {frequencies[0]:g} to {frequencies[-1]:g} Hz, seen from the air's side"
    if arrays is not None:
        title += "; circles mark the arrays"
    # The layout is fixed, as a layout engine takes longer than the drawing.
    figure = Figure(figsize=(16, 7.2), dpi=100)
    figure.text(0.5, 0.985, title, ha="center", va="top", fontsize=12)
    grid = figure.add_gridspec(len(VIEWS), len(OVERVIEW_LAYERS), **OVERVIEW_GRID)
    band_arrays, triangles = guidance.arrays(), _collect_triangles(guidance)
    cutaways = [Cutaway(triangles, view, arrays) for view in VIEWS]
    for column, layer in enumerate(OVERVIEW_LAYERS):
        values, lines, label = band_arrays[layer], None, LAYER_STYLES[layer].label
        if layer == "nodal":
            values = guidance.arrays(central_frequency)[layer]
            lines = guidance.find_nodal_lines(central_frequency)
            label += f" and nodal lines at {central_frequency:.4g} Hz"
        colour_scale, colours = _colour_triangles(guidance, layer, values)
        for row, cutaway in enumerate(cutaways):
            cutaway.draw(figure.add_subplot(grid[row, column]), colours, lines=lines)
        bounds = grid[-1, column].get_position(figure)
        bar_axes = figure.add_axes((bounds.x0, COLOUR_BAR_BOTTOM, bounds.width, COLOUR_BAR_HEIGHT))
        colour_bar = figure.colorbar(colour_scale, bar_axes, orientation="horizontal", label=label)
        _format_ticks(colour_bar)
    return figure


def draw_map(
    guidance: GuidanceMap,
    layer: str = "expected_error",
    band: Band = None,
    *,
    view: str = "from above",
    markers: np.ndarray | None = None,
    labels: Sequence[str] = (),
    ax: Axes,
) -> ScalarMappable:
    """Draw one cutaway view of one layer.

    Parameters
    ----------
    guidance : GuidanceMap
    layer : str
        A key of `LAYER_STYLES`.
    band : (float, float), float or None
        As for `GuidanceMap.arrays`. For one frequency, the nodal lines are drawn too.
    view : {"from above", "from below"}
    markers : (P, 3) ndarray, optional
        Surface points to mark, in m.
    labels : sequence of str
        One for each marker, or empty.
    ax : Axes

    Returns
    -------
    ScalarMappable
        The colour scale, for `add_colour_bar`.
    """
    layer = resolve_name("layer", layer, LAYER_STYLES)
    colour_scale, colours = _colour_triangles(guidance, layer, guidance.arrays(band)[layer])
    triangles = _collect_triangles(guidance)
    lines = guidance.find_nodal_lines(band) if isinstance(band, float | int) else None
    draw_cutaway(ax, triangles, colours, view, markers=markers, labels=labels, lines=lines)
    return colour_scale


def _colour_triangles(
    guidance: GuidanceMap, layer: str, values: np.ndarray
) -> tuple[ScalarMappable, np.ndarray]:
    """Return the colour scale, and the (T, 3) RGB colours of the mapped triangles."""
    colour_scale = make_colour_scale(layer, values)
    average = np.median if layer == "avoid_reason" else np.mean  # zones are categorical
    colours = colour_scale.to_rgba(average(values[guidance.triangles], axis=1))[:, :3]
    return colour_scale, colours


def _collect_triangles(guidance: GuidanceMap) -> np.ndarray:
    return np.concatenate([guidance.points[guidance.triangles], guidance.unmapped_triangles])


def make_colour_scale(layer: str, values: np.ndarray) -> ScalarMappable:
    """Build the colour scale of a layer, spanning the central 99 % of its values.

    Parameters
    ----------
    layer : str
        A key of `LAYER_STYLES`.
    values : ndarray
        NaN values are ignored, and are drawn in `UNKNOWN_COLOUR`.

    Returns
    -------
    ScalarMappable
    """
    colour_map = LAYER_STYLES[layer].colour_map.with_extremes(bad=UNKNOWN_COLOUR)
    if layer == "avoid_reason":
        return ScalarMappable(BoundaryNorm(np.arange(len(Zone) + 1) - 0.5, len(Zone)), colour_map)
    finite_values = values[np.isfinite(values)]
    lower, upper = np.quantile(finite_values, [0.005, 0.995]) if finite_values.size else (0.1, 1.0)
    if layer in ("complexity", "nodal"):
        lower = 0
    upper = max(upper, 1.01 * lower + 1e-9)
    norm = LogNorm(lower, upper) if layer == "expected_error" else Normalize(lower, upper)
    return ScalarMappable(norm, colour_map)


def add_colour_bar(colour_scale: ScalarMappable, axes: Sequence[Axes], label: str) -> None:
    """Add a horizontal colour bar below some axes of one figure.

    Parameters
    ----------
    colour_scale : ScalarMappable
        From `make_colour_scale`.
    axes : sequence of Axes
    label : str
    """
    figure = axes[0].figure
    _format_ticks(
        figure.colorbar(colour_scale, ax=axes, location="bottom", shrink=0.85, label=label)
    )


def _format_ticks(colour_bar: Colorbar) -> None:
    if isinstance(colour_bar.norm, LogNorm):
        colour_bar.minorticks_off()
        colour_bar.locator = LogLocator(subs=(1, 2, 5))
        colour_bar.formatter = StrMethodFormatter("{x:g}")
    if isinstance(colour_bar.norm, BoundaryNorm):
        tick_labels = [_wrap_zone_label(ZONE_LABELS[zone]) for zone in Zone]
        colour_bar.set_ticks(range(len(Zone)), labels=tick_labels, fontsize=8)


def _wrap_zone_label(label: str) -> str:
    """Put one word on each line, without articles, to fit below a narrow colour bar."""
    return "\n".join(word for word in label.split() if word not in ("the", "an"))
