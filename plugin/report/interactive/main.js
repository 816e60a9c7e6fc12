// Start the sections that have data, and expand them for printing.

const pageData = JSON.parse(getElement("page-data").textContent);
document.body.classList.add("has-script");
const spectraSection = pageData.spectra && createSpectraSection(pageData.spectra);
const plotSections = [spectraSection, pageData.ears && createEarsSection(pageData.ears)].filter(Boolean);
let closedDetails = [];
let isPrinting = false;

function drawPlots() {
  for (const section of plotSections) section.drawSection(isPrinting);
}

function setPrinting(value) {
  if (value === isPrinting) return;
  isPrinting = value;
  if (isPrinting) closedDetails = [...document.querySelectorAll("details:not([open])")];
  for (const details of closedDetails) details.open = isPrinting;
  drawPlots();
}

addEventListener("resize", drawPlots);
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
if (pageData.scene) await createViewer(pageData.scene, (row) => spectraSection?.revealRow(row));
document.body.classList.add("is-ready");
