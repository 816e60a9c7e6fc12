// The value and the 95 % interval of each quantity, from the confidence circle of 1/ζ.

const CONFIDENCE_RADIUS = Math.sqrt(3); // contains 95 % of a complex normal error of RMS value 1

// The image of a disc under z → 1/z, which is unbounded if the disc contains the origin.
function invertDisc({ real, imag, radius }) {
  const denominator = real ** 2 + imag ** 2 - radius ** 2;
  if (denominator <= 0) return { real: 0, imag: 0, radius: Infinity };
  return { real: real / denominator, imag: -imag / denominator, radius: radius / denominator };
}

// α = 1 − |R|² over a disc of admittances β, with R = 2 cos θ / (cos θ + β) − 1.
function computeAbsorptionBounds(disc, cosine) {
  const inverse = invertDisc({ ...disc, real: disc.real + cosine });
  const magnitude = Math.hypot(2 * cosine * inverse.real - 1, 2 * cosine * inverse.imag);
  const radius = 2 * cosine * inverse.radius;
  return { lower: 1 - (magnitude + radius) ** 2, upper: 1 - Math.max(magnitude - radius, 0) ** 2 };
}

// Evaluate one bin of a curve from plot_data.py, with α at `angle` in degrees.
function evaluateBin([realRow, imagRow, stdRow], binIndex, angle) {
  const zeta = { real: realRow[binIndex], imag: imagRow[binIndex], radius: 0 };
  const admittance = invertDisc(zeta);
  const admittanceDisc = { ...admittance, radius: CONFIDENCE_RADIUS * stdRow[binIndex] };
  const cosine = Math.cos((angle * Math.PI) / 180);
  const projectDisc = (value, disc) => ["real", "imag"].map((part) => ({
    value: value[part],
    lower: disc[part] - disc.radius,
    upper: disc[part] + disc.radius,
  }));
  return {
    zeta: projectDisc(zeta, invertDisc(admittanceDisc)),
    admittance: projectDisc(admittance, admittanceDisc),
    admittanceStd: stdRow[binIndex],
    absorption: [{
      value: computeAbsorptionBounds(admittance, cosine).lower,
      ...computeAbsorptionBounds(admittanceDisc, cosine),
    }],
  };
}
