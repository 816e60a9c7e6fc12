// Helpers of all scripts: array decoding, number formatting and plotting.

const EMPTY_CELL = "–";
const PRINT_PLOT_SIZE = { width: 350, height: 240 }; // pixels; two fill the width of A4
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"];
const GREY = "#767676";

const getElement = (id) => document.getElementById(id);
const clampValue = (value, min, max) => Math.max(min, Math.min(max, value));

// The inverse of encode_array in encoding.py.
function decodeArray(base64, ArrayType = Float32Array) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new ArrayType(bytes.buffer);
}

// The inverse of compress_array in encoding.py.
async function decompressArray(base64, ArrayType) {
  const stream = new Blob([decodeArray(base64, Uint8Array)]).stream();
  const response = new Response(stream.pipeThrough(new DecompressionStream("deflate")));
  return new ArrayType(await response.arrayBuffer());
}

function decodeRows(base64, rowLength) {
  const values = decodeArray(base64);
  const getRow = (_, index) => values.subarray(index * rowLength, (index + 1) * rowLength);
  return Array.from({ length: values.length / rowLength }, getRow);
}

function findNearestIndex(values, target) {
  const isNearer = (index, nearest) => Math.abs(values[index] - target) < Math.abs(values[nearest] - target);
  return values.reduce((nearest, _, index) => (isNearer(index, nearest) ? index : nearest), 0);
}

function formatNumber(value, digitCount = 4) {
  return Number.isFinite(value) ? String(Number(value.toPrecision(digitCount))) : EMPTY_CELL;
}

function formatInterval({ lower, upper }) {
  if (Number.isNaN(lower + upper) && lower !== -Infinity) return EMPTY_CELL;
  return Number.isFinite(lower + upper) ? `${formatNumber(lower)} to ${formatNumber(upper)}` : "unbounded";
}

// Return an axis range that contains the finite `values`, with a margin.
function computeAxisRange(values) {
  const finiteValues = values.filter(Number.isFinite);
  if (!finiteValues.length) return [0, 1];
  const lower = finiteValues.reduce((min, value) => Math.min(min, value));
  const upper = finiteValues.reduce((max, value) => Math.max(max, value));
  const margin = 0.06 * (upper - lower || Math.abs(upper) || 1);
  return [lower - margin, upper + margin];
}

// Return the traces of a band between `bounds`, where an infinite bound runs off the axis `range`.
function buildBandTraces(x, bounds, colour, range, properties = {}) {
  const span = range[1] - range[0];
  return ["lower", "upper"].map((side) => ({
    x,
    y: bounds.map((bound) => clampValue(bound[side], range[0] - span, range[1] + span)),
    mode: "lines",
    line: { width: 0 },
    fill: side === "upper" ? "tonexty" : "none",
    fillcolor: colour,
    hoverinfo: "skip",
    showlegend: false,
    ...properties,
  }));
}

// Plotly renders some HTML in text, so a user's name has to pass through escapeMarkup.
function drawPlot(container, traces, { xaxis, yaxis, ...layout }, isPrinted) {
  const axisStyle = { gridcolor: "#e8e8e8", showline: true, linecolor: "#999", zerolinecolor: "#bbb" };
  Plotly.react(container, traces, {
    ...(isPrinted ? PRINT_PLOT_SIZE : { width: container.clientWidth, height: container.clientHeight }),
    font: { family: "system-ui, sans-serif", size: isPrinted ? 9 : 12, color: "#1b1b1b" },
    margin: { l: isPrinted ? 46 : 64, r: 12, t: 30, b: isPrinted ? 32 : 44 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", tracegroupgap: 0 },
    showlegend: true,
    hovermode: "x unified",
    xaxis: { ...axisStyle, nticks: 9, title: { text: "Frequency (Hz)" }, ...xaxis },
    yaxis: { ...axisStyle, nticks: 8, hoverformat: ".4~g", exponentformat: "e", ...yaxis },
    ...layout,
  }, { displaylogo: false, showTips: false, modeBarButtons: [["toImage", "zoom2d", "pan2d"]] });
}
