"""Plots of impedance spectra and of the guidance map."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zetafield.cabin_models.absorption import absorption
from zetafield.cabin_models.spectrum import ImpedanceSpectrum, ReferenceCurve
from zetafield.cabin_models.validation import resolve_name
from zetafield.guidance.cutaway import LINE_COLOUR
from zetafield.guidance.map_values import Band, GuidanceMap
from zetafield.guidance.picture import LAYER_STYLES, add_colour_bar, draw_map, make_colour_scale

CONFIDENCE_RADIUS = np.sqrt(3)  # contains 95 % of a complex normal error with an RMS value of 1
UNIT_CIRCLE = np.exp(2j * np.pi * (np.arange(360) + 0.5) / 360)[:, None]
MAX_BAND_SPAN_RATIO = 2.0  # a band widens the axis by up to this multiple of the values' span
CURVE_COLOURS = ("#0072b2", "#d55e00")


def plot_zeta(
    spectrum: ImpedanceSpectrum, reference: ReferenceCurve = None, *, ax: Axes | None = None
) -> Axes:
    """Plot Re ζ and Im ζ with their 95 % confidence bands. Crosses mark untrusted bins.

    Where the data cannot be told from a rigid wall, ζ is unbounded and the bands fill the axes.

    Parameters
    ----------
    spectrum : ImpedanceSpectrum
    reference : tuple of ndarray, optional
        Frequencies in Hz and the complex ζ at each, drawn as dashed lines.
    ax : Axes, optional
        By default, the axes of a new figure.

    Returns
    -------
    Axes
    """
    quantities = {"Re ζ": np.real, "Im ζ": np.imag}
    ax = _plot_quantities(spectrum, reference, quantities, ax, pole=0.0)
    ax.set_ylabel("ζ = Z/(ρc)")
    return ax


def plot_admittance(
    spectrum: ImpedanceSpectrum, reference: ReferenceCurve = None, *, ax: Axes | None = None
) -> Axes:
    """Plot both parts of 1/ζ with their 95 % confidence bands, which suits near-rigid trim.

    Parameters
    ----------
    spectrum, reference, ax
        As for `plot_zeta`.

    Returns
    -------
    Axes
    """
    quantities = {"Re 1/ζ": lambda zeta: (1 / zeta).real, "Im 1/ζ": lambda zeta: (1 / zeta).imag}
    ax = _plot_quantities(spectrum, reference, quantities, ax, pole=np.inf)
    ax.set_ylabel("1/ζ = ρc/Z")
    return ax


def plot_absorption(
    spectrum: ImpedanceSpectrum, reference: ReferenceCurve = None, *, ax: Axes | None = None
) -> Axes:
    """Plot α = 1 − |(ζ − 1)/(ζ + 1)|² with its 95 % confidence band. Crosses mark untrusted bins.

    Parameters
    ----------
    spectrum : ImpedanceSpectrum
    reference : tuple of ndarray, optional
        Frequencies in Hz and the complex ζ at each, whose α is drawn as a dashed line.
    ax : Axes, optional
        By default, the axes of a new figure.

    Returns
    -------
    Axes
    """
    normal_spectrum = replace(
        spectrum, zeta=spectrum.get_zeta(0.0), admittance_std=spectrum.get_admittance_std(0.0)
    )
    ax = _plot_quantities(normal_spectrum, reference, {"α": absorption}, ax, pole=-1.0)
    ax.set(ylabel="α at normal incidence", ylim=(-0.05, 1.05))
    return ax


def plot_map(
    guidance: GuidanceMap,
    layer: str = "expected_error",
    band: Band = None,
    *,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Plot one layer of the map as a cutaway view, with Matplotlib.

    Parameters
    ----------
    guidance : GuidanceMap
    layer : {"complexity", "nodal", "level", "expected_error", "avoid_reason"}
    band : (float, float), float or None
        A range in Hz, one frequency, or None for all bins. One frequency adds its nodal lines.
    ax : Axes, optional
        By default, the axes of a new figure.
    **options
        `view`, `markers` and `labels`, as for `zetafield.guidance.picture.draw_map`.

    Returns
    -------
    Axes
    """
    layer = resolve_name("layer", layer, LAYER_STYLES)
    ax = ax or Figure(figsize=(8, 6), layout="constrained").subplots()
    colour_scale = draw_map(guidance, layer, band, ax=ax, **options)
    add_colour_bar(colour_scale, [ax], LAYER_STYLES[layer].label)
    return ax


def plot_map_3d(
    guidance: GuidanceMap,
    layer: str = "expected_error",
    band: Band = None,
    *,
    markers: np.ndarray | None = None,
    plotter: Any = None,
) -> Any:
    """Plot one layer of the map as an interactive cutaway view, with PyVista.

    Parameters
    ----------
    guidance : GuidanceMap
    layer : {"complexity", "nodal", "level", "expected_error", "avoid_reason"}
    band : (float, float), float or None
        A range in Hz, one frequency, or None for all bins. One frequency adds its nodal lines.
    markers : (P, 3) ndarray, optional
        Points to mark, in m.
    plotter : pyvista.Plotter, optional
        By default, a new one.

    Returns
    -------
    pyvista.Plotter
        Its method `show` requires OpenGL.
    """
    import pyvista

    layer = resolve_name("layer", layer, LAYER_STYLES)
    plotter = plotter or pyvista.Plotter()
    mesh = guidance.to_pyvista(band)
    colour_scale = make_colour_scale(layer, np.array(mesh[layer]))
    plotter.add_mesh(
        mesh,
        scalars=layer,
        cmap=colour_scale.cmap,
        clim=(colour_scale.norm.vmin, colour_scale.norm.vmax),
        log_scale=layer == "expected_error",
        culling="back",
        scalar_bar_args={"title": LAYER_STYLES[layer].label.replace("ζ", "zeta")},
    )
    if isinstance(band, float | int):
        segments, _ = guidance.find_nodal_lines(band)
        if segments.size:
            plotter.add_lines(segments.reshape(-1, 3), LINE_COLOUR)
    if markers is not None:
        plotter.add_points(markers, color="white", point_size=12, render_points_as_spheres=True)
    return plotter


def _plot_quantities(
    spectrum: ImpedanceSpectrum,
    reference: ReferenceCurve,
    quantities: Mapping[str, Callable[[np.ndarray], np.ndarray]],
    ax: Axes | None,
    *,
    pole: float,
) -> Axes:
    """Plot real-valued functions of ζ, by label, which are unbounded where 1/ζ equals `pole`."""
    ax = ax or Figure(layout="constrained").subplots()
    frequencies, trusted = spectrum.frequencies, spectrum.trusted
    radius = CONFIDENCE_RADIUS * spectrum.admittance_std
    zeta_contour = 1 / (1 / spectrum.zeta + radius * UNIT_CIRCLE)
    contours = np.array([transform(zeta_contour) for transform in quantities.values()])
    bounds = np.stack([contours.min(axis=1), contours.max(axis=1)], axis=1)
    bounds[..., abs(1 / spectrum.zeta - pole) <= radius] = [[-np.inf], [np.inf]]
    curves = np.array([transform(spectrum.zeta) for transform in quantities.values()])
    is_scaled = trusted | ~trusted.any()
    lower, upper = _compute_limits(curves[:, is_scaled], bounds[..., is_scaled], pole)
    bounds = bounds.clip(2 * lower - upper, 2 * upper - lower)
    for index, (label, transform) in enumerate(quantities.items()):
        values, colour = curves[index], CURVE_COLOURS[index]
        ax.fill_between(frequencies, *bounds[index], color=colour, alpha=0.2, linewidth=0)
        trusted_values = np.where(trusted, values, np.nan)
        ax.plot(frequencies, trusted_values, ".-", color=colour, label=label, markersize=3)
        if not trusted.all():
            ax.plot(frequencies[~trusted], values[~trusted], "x", color="grey", label="not trusted")
        if reference is not None:
            ax.plot(reference[0], transform(reference[1]), "k--", linewidth=0.8, label="reference")
    handles, labels = ax.get_legend_handles_labels()
    handles_by_label = dict(zip(labels, handles, strict=True))  # one entry for a repeated label
    ax.legend(handles_by_label.values(), handles_by_label.keys(), fontsize=8)
    ax.set(xlabel="Frequency (Hz)", xlim=(0.98 * frequencies[0], 1.02 * frequencies[-1]))
    ax.set_ylim(lower, upper)
    ax.grid(alpha=0.3)
    return ax


def _compute_limits(values: np.ndarray, bounds: np.ndarray, pole: float) -> tuple[float, float]:
    """Return axis limits around 0, `values`, and those `bounds` that do not flatten the curves."""
    values = np.append(values[np.isfinite(values)], 0)
    margin = MAX_BAND_SPAN_RATIO * np.ptp(values) if np.isfinite(pole) else np.inf
    bounds = bounds[np.isfinite(bounds)].clip(values.min() - margin, values.max() + margin)
    values = np.append(values, bounds)
    margin = 0.06 * (np.ptp(values) or 1.0)
    return values.min() - margin, values.max() + margin
