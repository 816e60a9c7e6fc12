// The level at one ear, and the sensitivity of the most influential surfaces.

const MAX_SENSITIVITY_LABEL_LENGTH = 24;

// Plotly decodes these entities, and then shows the name as text.
const escapeMarkup = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function createEarsSection({ frequencies, levels, bands, bandLevels, admittanceStep, sensitivities }) {
  const earSelect = getElement("ear");
  const [levelContainer, sensitivityContainer] = getElement("ears").querySelectorAll(".plot");

  // Return the selected ear's trace, with the bounds of its interval if there is one.
  function buildLevelTrace(name, x, encodedLevels) {
    const [y, lower, upper] = decodeRows(encodedLevels[earSelect.selectedIndex], x.length);
    const bounds = upper ? x.map((_, index) => ({ lower: lower[index], upper: upper[index] })) : [];
    const hovertemplate = `%{x:.6~g} Hz: %{y} dB${upper ? " (%{text})" : ""}`;
    return [{ name, x, y, text: bounds.map(formatInterval), hovertemplate }, bounds];
  }

  function drawLevel(isPrinted) {
    const [binTrace, binBounds] = buildLevelTrace("bins", frequencies, levels);
    const [bandTrace, bandBounds] = buildLevelTrace("third octaves", bands, bandLevels);
    const range = computeAxisRange([...binTrace.y, ...binBounds.map(({ upper }) => upper)]);
    const errorBars = {
      array: bandBounds.map(({ upper }, index) => upper - bandTrace.y[index]),
      arrayminus: bandBounds.map(({ lower }, index) => bandTrace.y[index] - Math.max(lower, range[0])),
      thickness: 1.2,
    };
    const title = `Ear ${earSelect.selectedIndex + 1} (dB re 20 µPa)`;
    drawPlot(levelContainer, [
      ...buildBandTraces(frequencies, binBounds, `${COLOURS[0]}38`, range),
      { ...binTrace, mode: "lines+markers", marker: { size: 3 }, line: { color: COLOURS[0], width: 1.6 } },
      { ...bandTrace, mode: "markers", marker: { symbol: "square", color: COLOURS[1] }, error_y: errorBars },
    ], { yaxis: { range, title: { text: title } }, hovermode: "closest" }, isPrinted);
  }

  function drawSensitivities(isPrinted) {
    const traces = sensitivities.slice(0, COLOURS.length).map(({ name, values }, index) => ({
      name: `${index + 1}. ${escapeMarkup(name.slice(0, MAX_SENSITIVITY_LABEL_LENGTH))}`,
      x: bands.map(String),
      y: decodeArray(values),
      mode: "lines+markers",
      line: { color: COLOURS[index], width: 1.6 },
    }));
    drawPlot(sensitivityContainer, traces, {
      xaxis: { type: "category", dtick: 1, title: { text: "Third octave (Hz)" } },
      yaxis: { rangemode: "tozero", title: { text: `dB for an error of ${admittanceStep} in 1/ζ` } },
    }, isPrinted);
  }

  function drawSection(isPrinted = false) {
    drawLevel(isPrinted);
    drawSensitivities(isPrinted);
  }

  earSelect.onchange = () => drawLevel(false);
  drawSection();
  return { drawSection };
}
