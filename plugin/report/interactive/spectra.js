// The summary at one frequency, and the plots and tables of the selected surface.

const NEAR_RIGID_ADMITTANCE = 0.1; // below this median |1/ζ|, the admittance is plotted
const MAX_BAND_EXCESS = 0.02; // relative; further outside its band, a surface has no nearest bin

// A spectrum from plot_data.py. An `angleIndex` of null selects the values of the CSV file.
class Spectrum {
  constructor(encoded, binCount, { angles, reasons }) {
    this.angles = angles;
    this.reasons = Array.from(decodeArray(encoded.reasonIndices, Uint8Array), (index) => reasons[index]);
    this.randomAbsorption = decodeArray(encoded.randomAbsorption);
    this.curve = decodeRows(encoded.curve, binCount);
    this.angleCurves = encoded.angleCurves.map((curve) => decodeRows(curve, binCount));
  }

  getBin(binIndex, angleIndex = null) {
    const angle = this.angles[angleIndex ?? 0];
    const planeWaveBin = evaluateBin(this.angleCurves[angleIndex ?? 0] ?? this.curve, binIndex, angle);
    return {
      ...(angleIndex === null ? evaluateBin(this.curve, binIndex, angle) : planeWaveBin),
      absorption: planeWaveBin.absorption,
      randomAbsorption: this.randomAbsorption[binIndex],
      reason: this.reasons[binIndex],
    };
  }
}

// Write a bin, or null outside the band, to the cells of `row` that have a data-field.
function fillRow(row, bin, extraTexts = {}) {
  let texts = { status: "outside the band", explained_status: "outside the band" };
  if (bin) {
    const { reason } = bin;
    texts = {
      admittance_std: formatNumber(bin.admittanceStd, 2),
      absorption_random: formatNumber(bin.randomAbsorption),
      status: reason?.cause ?? "trusted",
      explained_status: reason ? `${reason.cause}: ${reason.remedy}` : "trusted",
    };
    const estimates = { zeta_real: bin.zeta[0], zeta_imag: bin.zeta[1], absorption: bin.absorption[0] };
    for (const [field, estimate] of Object.entries(estimates)) {
      texts[field] = formatNumber(estimate.value);
      texts[`${field}_interval`] = formatInterval(estimate);
    }
  }
  for (const cell of row.querySelectorAll("[data-field]")) {
    cell.textContent = extraTexts[cell.dataset.field] ?? texts[cell.dataset.field] ?? EMPTY_CELL;
  }
  row.classList.toggle("untrusted", Boolean(bin?.reason));
}

// One surface's row of the summary, and its article.
class SurfacePanel {
  constructor(index, data) {
    this.data = data;
    this.encoded = data.surfaces[index];
    this.frequencies = this.encoded.frequencies;
    this.article = getElement(`surface-${index}`);
    this.summaryRow = getElement(`summary-${index}`);
    this.mean = new Spectrum(this.encoded.mean, this.frequencies.length, data);
    this.selection = { patchIndex: null, angleIndex: null, quantity: this.selectQuantity(), showsExtrapolation: false };
  }

  get patches() {
    this.decodedPatches ??= this.encoded.patches.map((patch) => new Spectrum(patch, this.frequencies.length, this.data));
    return this.decodedPatches;
  }

  selectQuantity() {
    const bins = this.frequencies.map((_, binIndex) => this.mean.getBin(binIndex));
    const isNearRigid = ({ admittance }) => Math.hypot(admittance[0].value, admittance[1].value) < NEAR_RIGID_ADMITTANCE;
    const isUnbounded = ({ zeta, reason }) => !reason && zeta[0].upper === Infinity;
    return bins.some(isUnbounded) || 2 * bins.filter(isNearRigid).length > bins.length ? "admittance" : "zeta";
  }

  // Return the index of the bin nearest to `frequency`, or null outside the band.
  findBin(frequency) {
    const isInBand = frequency >= (1 - MAX_BAND_EXCESS) * this.frequencies[0]
      && frequency <= (1 + MAX_BAND_EXCESS) * this.frequencies.at(-1);
    return isInBand ? findNearestIndex(this.frequencies, frequency) : null;
  }

  fillBinRow(row, spectrum, binIndex, angleIndex = null, extraTexts = {}) {
    const bin = binIndex === null ? null : spectrum.getBin(binIndex, angleIndex);
    fillRow(row, bin, { frequency: formatNumber(this.frequencies[binIndex], 6), ...extraTexts });
  }

  showSummary(frequency) {
    this.fillBinRow(this.summaryRow, this.mean, this.findBin(frequency));
  }

  showArticle(frequency, isPrinted) {
    const { patchIndex, angleIndex, quantity } = this.selection;
    const binIndex = this.findBin(frequency);
    const spectrum = patchIndex === null ? this.mean : this.patches[patchIndex];
    const incidenceLabel = angleIndex === null ? "" : ` at ${this.data.angles[angleIndex]}°`;
    const label = (patchIndex === null ? "mean" : `patch ${patchIndex + 1}`) + incidenceLabel;
    const getRows = (className) => this.article.querySelectorAll(`.${className} tbody tr`);
    this.fillBinRow(getRows("lookup")[0], spectrum, binIndex, angleIndex, { label });
    getRows("patches").forEach((row, index) => this.fillBinRow(row, this.patches[index], binIndex));
    getRows("angles").forEach((row, index) => this.fillBinRow(row, this.mean, binIndex, index));
    const binFrequency = this.frequencies[binIndex] ?? frequency;
    for (const span of this.article.querySelectorAll(".bin-frequency")) span.textContent = formatNumber(binFrequency, 6);

    const plot = { ...this.buildSeries(spectrum), incidenceLabel, frequency: binFrequency };
    const [impedanceContainer, absorptionContainer] = this.article.querySelectorAll(".plot");
    drawSpectrumPlot(impedanceContainer, plot, quantity, isPrinted);
    drawSpectrumPlot(absorptionContainer, plot, "absorption", isPrinted);
  }

  buildSeries(spectrum) {
    const { angleIndex, showsExtrapolation } = this.selection;
    const { fit, reference } = this.encoded;
    const angle = this.data.angles[angleIndex ?? 0];
    const evaluateCurve = (name, frequencies, encodedCurve) => {
      const curve = decodeRows(encodedCurve, frequencies.length);
      return { name, frequencies, bins: frequencies.map((_, binIndex) => evaluateBin(curve, binIndex, angle)) };
    };
    const isLocal = !this.encoded.dependsOnAngle;
    return {
      angle,
      showsExtrapolation,
      revision: JSON.stringify(this.selection),
      data: { frequencies: this.frequencies, bins: this.frequencies.map((_, index) => spectrum.getBin(index, angleIndex)) },
      fit: fit && evaluateCurve(isLocal ? "model" : `model at ${angle}°`, fit.frequencies, fit.angleCurves[angleIndex ?? 0]),
      // A reference has one ζ for each frequency, which does not hold at other angles unless the trim is local.
      reference: reference && (isLocal || !angle) ? evaluateCurve("reference", reference.frequencies, reference.curve) : null,
    };
  }
}

function createSpectraSection(data) {
  const panels = new Map(data.surfaces.flatMap((surface, index) => (surface ? [[index, new SurfacePanel(index, data)]] : [])));
  const [frequencyInput, surfaceSelect, patchSelect, angleSelect, quantitySelect, extrapolationCheckbox] =
    ["frequency", "surface", "patch", "angle", "quantity", "extrapolation"].map(getElement);
  const getCurrentPanel = () => panels.get(Number(surfaceSelect.value));
  const parseIndex = (select) => (select.value === "" ? null : Number(select.value));
  const initialFrequencies = getCurrentPanel().frequencies;
  let frequency = initialFrequencies[initialFrequencies.length >> 1];

  function drawSection(isPrinted = false) {
    for (const panel of panels.values()) {
      panel.showSummary(frequency);
      if (isPrinted) panel.showArticle(frequency, true);
    }
    if (isPrinted) return;
    getCurrentPanel().showArticle(frequency, false);
    for (const container of getCurrentPanel().article.querySelectorAll(".plot")) {
      container.removeAllListeners("plotly_click");
      container.on("plotly_click", ({ points }) => setFrequency(points[0].x));
    }
  }

  function setFrequency(value) {
    frequency = value;
    frequencyInput.value = formatNumber(value, 6);
    drawSection();
  }

  function stepFrequency(offset) {
    const { frequencies } = getCurrentPanel();
    setFrequency(frequencies[clampValue(findNearestIndex(frequencies, frequency) + offset, 0, frequencies.length - 1)]);
  }

  function showSurface(index) {
    surfaceSelect.value = index;
    const current = getCurrentPanel();
    const { selection, encoded } = current;
    for (const panel of panels.values()) panel.article.classList.toggle("current", panel === current);
    const patchOptions = encoded.patches.map((_, patchIndex) => new Option(`patch ${patchIndex + 1}`, patchIndex));
    patchSelect.replaceChildren(new Option("mean of the patches", ""), ...patchOptions);
    patchSelect.value = selection.patchIndex ?? "";
    angleSelect.value = selection.angleIndex ?? "";
    angleSelect.disabled = selection.patchIndex !== null;
    quantitySelect.value = selection.quantity;
    extrapolationCheckbox.checked = selection.showsExtrapolation;
    extrapolationCheckbox.disabled = !encoded.fit;
    drawSection();
  }

  function applySelection() {
    const patchIndex = parseIndex(patchSelect);
    angleSelect.disabled = patchIndex !== null; // only the mean has a curve for each angle
    if (angleSelect.disabled) angleSelect.value = "";
    getCurrentPanel().selection = {
      patchIndex,
      angleIndex: parseIndex(angleSelect),
      quantity: quantitySelect.value,
      showsExtrapolation: extrapolationCheckbox.checked,
    };
    drawSection();
  }

  frequencyInput.oninput = () => {
    if (!(frequencyInput.valueAsNumber > 0)) return;
    frequency = frequencyInput.valueAsNumber;
    drawSection();
  };
  frequencyInput.onkeydown = (event) => {
    const offset = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (!offset) return;
    event.preventDefault();
    stepFrequency(offset);
  };
  getElement("previous-bin").onclick = () => stepFrequency(-1);
  getElement("next-bin").onclick = () => stepFrequency(1);
  surfaceSelect.onchange = () => showSurface(surfaceSelect.value);
  for (const control of [patchSelect, angleSelect, quantitySelect, extrapolationCheckbox]) control.onchange = applySelection;
  for (const link of document.querySelectorAll("[data-show-surface]")) {
    link.onclick = () => showSurface(link.dataset.showSurface);
  }
  frequencyInput.value = formatNumber(frequency, 6);
  showSurface(surfaceSelect.value);

  function revealRow(row) {
    for (const [index, panel] of panels) if (panel.article.contains(row)) showSurface(index);
  }
  return { drawSection, revealRow };
}
