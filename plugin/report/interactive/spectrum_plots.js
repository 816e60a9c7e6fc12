// The plots of one spectrum over frequency.

const QUANTITIES = {
  zeta: { title: "Impedance ζ = Z/(ρc)", partNames: ["Re ζ", "Im ζ"] },
  admittance: { title: "Admittance 1/ζ", partNames: ["Re 1/ζ", "Im 1/ζ"] },
  absorption: { title: "Absorption α", partNames: ["α"] },
};
const MAX_MARKED_BINS = 60;
const MAX_LINEAR_FREQUENCY_RATIO = 12; // a wider band gets a logarithmic axis
const LOGARITHMIC_TICKS = [1, 10, 100, 1000, 10000].flatMap((decade) => [decade, 2 * decade, 5 * decade]); // Hz
const MAX_INTERVAL_SPAN_RATIO = 2; // an interval widens the axis by up to this multiple of the values' span

// The range that shows the `estimates` with their intervals, unless those would flatten the curve.
function computeEstimateRange(estimates, quantity) {
  const values = [0, ...estimates.map(({ value }) => value)];
  const [lower, upper] = computeAxisRange(values);
  const margin = quantity === "zeta" ? MAX_INTERVAL_SPAN_RATIO * (upper - lower) : Infinity;
  const [min, max] = quantity === "absorption" ? [-0.1, 1] : [lower - margin, upper + margin];
  const bounds = estimates.flatMap((estimate) => [estimate.lower, estimate.upper]).filter(Number.isFinite);
  return computeAxisRange([...values, ...bounds.map((bound) => clampValue(bound, min, max))]);
}

// Return the [start, stop) index pairs of the runs of true values in `mask`.
function findRuns(mask) {
  const edges = [...mask, false].flatMap((value, index) => (value !== Boolean(mask[index - 1]) ? [index] : []));
  return edges.flatMap((start, index) => (index % 2 ? [] : [[start, edges[index + 1]]]));
}

function buildDataTraces({ frequencies, bins }, quantity, partIndex, range) {
  const name = QUANTITIES[quantity].partNames[partIndex];
  const colour = COLOURS[partIndex];
  const estimates = bins.map((bin) => bin[quantity][partIndex]);
  const trusted = bins.map((bin) => !bin.reason);
  const isSparse = bins.length <= MAX_MARKED_BINS;
  const clipBound = (bound) => clampValue(bound, 2 * range[0] - range[1], 2 * range[1] - range[0]);
  // One closed outline for each run of trusted bins; that of a single bin is a vertical line.
  const outline = findRuns(trusted).flatMap(([start, stop]) => {
    const getSide = (side) => estimates.slice(start, stop).map((estimate, offset) =>
      [frequencies[start + offset], clipBound(estimate[side])]);
    return [...getSide("lower"), ...getSide("upper").reverse(), [null, null]];
  });
  return [
    {
      x: outline.map(([x]) => x),
      y: outline.map(([, y]) => y),
      mode: "lines",
      line: { width: 1, color: `${colour}38` },
      fill: "toself",
      fillcolor: `${colour}38`,
      hoverinfo: "skip",
      legendgroup: name,
      showlegend: false,
    },
    {
      name,
      x: frequencies,
      y: estimates.map(({ value }, index) => (trusted[index] ? value : null)),
      text: estimates.map(formatInterval),
      hovertemplate: "%{y} (%{text})",
      mode: "lines+markers",
      line: { color: colour, width: 1.6 },
      marker: { size: isSparse ? 5 : 2 },
      legendgroup: name,
      legendrank: 1,
    },
    {
      name: "not trusted",
      x: frequencies.filter((_, index) => !trusted[index]),
      y: estimates.filter((_, index) => !trusted[index]).map(({ value }) => value),
      text: bins.filter((bin) => bin.reason).map((bin) => bin.reason.cause),
      hovertemplate: `${name} %{y}: %{text}`,
      mode: "markers",
      marker: { symbol: "x-thin", size: isSparse ? 7 : 4, line: { color: GREY, width: 1.2 } },
      legendgroup: "not trusted",
      legendrank: 4,
      showlegend: partIndex === 0,
    },
  ];
}

function buildComparisonTrace({ name, frequencies, bins }, quantity, partIndex, line) {
  return {
    name,
    x: frequencies,
    y: bins.map((bin) => bin[quantity][partIndex].value),
    mode: "lines",
    line: { width: 1.2, ...line },
    hoverinfo: "skip",
    legendgroup: name,
    legendrank: 3,
    showlegend: partIndex === 0,
  };
}

function buildFrequencyAxis(frequencies) {
  const isLogarithmic = frequencies.at(-1) > MAX_LINEAR_FREQUENCY_RATIO * frequencies[0];
  return {
    type: isLogarithmic ? "log" : "linear",
    range: computeAxisRange(isLogarithmic ? frequencies.map(Math.log10) : frequencies),
    ...(isLogarithmic && { tickvals: LOGARITHMIC_TICKS }),
    exponentformat: "none",
    unifiedhovertitle: { text: "%{x:.6~g} Hz" },
  };
}

// Shade the runs of untrusted bins, whose values may lie outside the axis.
function buildUntrustedShapes({ frequencies, bins }) {
  const getMidpoint = (index) =>
    (frequencies[Math.max(index - 1, 0)] + frequencies[Math.min(index, frequencies.length - 1)]) / 2;
  const path = findRuns(bins.map((bin) => Boolean(bin.reason)))
    .map(([start, stop]) => `M${getMidpoint(start)},0V1H${getMidpoint(stop)}V0Z`).join("");
  return path ? [{ type: "path", path, yref: "paper", fillcolor: "#00000012", line: { width: 0 }, layer: "below" }] : [];
}

// `plot` has the series `data`, `fit` and `reference`, each with frequencies and evaluated bins.
function drawSpectrumPlot(container, plot, quantity, isPrinted) {
  const { data, fit, reference, showsExtrapolation } = plot;
  const trustedBins = data.bins.filter((bin) => !bin.reason);
  const visibleBins = [...(trustedBins.length ? trustedBins : data.bins), ...(showsExtrapolation ? fit.bins : [])];
  const estimates = visibleBins.flatMap((bin) => bin[quantity]);
  const traces = [];
  if (quantity === "absorption") {
    const y = data.bins.map((bin) => (bin.reason ? null : bin.randomAbsorption));
    estimates.push(...y.map((value) => ({ value })));
    traces.push({ name: "α, random", x: data.frequencies, y, mode: "lines", line: { color: COLOURS[2], width: 1.2 }, legendrank: 2 });
  }
  const range = computeEstimateRange(estimates, quantity);
  QUANTITIES[quantity].partNames.forEach((_, partIndex) => {
    if (showsExtrapolation) {
      const bounds = fit.bins.map((bin) => bin[quantity][partIndex]);
      traces.push(...buildBandTraces(fit.frequencies, bounds, `${COLOURS[3]}30`, range, { legendgroup: fit.name }));
    }
    if (fit) traces.push(buildComparisonTrace(fit, quantity, partIndex, { color: "#a03d7c" }));
    traces.push(...buildDataTraces(data, quantity, partIndex, range));
    if (reference) traces.push(buildComparisonTrace(reference, quantity, partIndex, { color: "black", dash: "dot" }));
  });
  const suffix = quantity === "absorption" ? ` at ${plot.angle}°` : plot.incidenceLabel;
  const selectionLine = { type: "line", x0: plot.frequency, x1: plot.frequency, yref: "paper", y0: 0, y1: 1, line: { color: "#17324d", width: 1 } };
  drawPlot(container, traces, {
    xaxis: buildFrequencyAxis((showsExtrapolation ? fit : data).frequencies),
    yaxis: { range, title: { text: QUANTITIES[quantity].title + suffix } },
    shapes: [...buildUntrustedShapes(data), ...(isPrinted ? [] : [selectionLine])],
    uirevision: `${quantity} ${plot.revision}`, // keeps the user's zoom while only the frequency changes
  }, isPrinted);
}
