// The 3D view of the scene from scene.py: its colours, its controls, and the links to the tables.

const INITIAL_VIEW = { azimuth: -2.25, elevation: 0.6, zoom: 1, panX: 0, panY: 0 }; // rad and pixels
const DEFAULT_LAYER_INDEX = 3; // the expected error
const MAX_ELEVATION = 1.57; // rad
const MIN_ZOOM = 0.5;
const MAX_ZOOM = 30;
const ZOOM_STEP = 1.25;
const VIEW_FILL = 0.92; // of the view's width or height, after a reset
const PIXELS_PER_RADIAN = 150;
const KEY_STEP = 20; // pixels of an equivalent drag
const MAX_CLICK_DISTANCE = 3; // pixels
const TICK_FRACTIONS = [0.1, 0.3, 0.5, 0.7, 0.9]; // of the colour bar's length
// Offsets in azimuth and elevation from a mark's normal, in rad, at which to look for a clear view.
const VIEW_OFFSETS = [[0.35, 0.3], [0, 0], [0, 0.7], [0.9, 0], [-0.9, 0], [0, -0.7], [3.14, 0], [1.57, 0], [-1.57, 0]];
const MAX_MARKER_ELEVATION = 1; // rad

async function decodeMesh(scene) {
  const points = await decompressArray(scene.points, Int16Array);
  const surfaceIndices = new Uint16Array(points.length / 3).fill(scene.surfaces.length);
  let mappedPointCount = 0;
  scene.surfaces.forEach(({ pointCount }, index) => surfaceIndices.fill(index, mappedPointCount, (mappedPointCount += pointCount)));
  return { points, surfaceIndices, mappedPointCount, triangles: await decompressArray(scene.triangles, Uint32Array) };
}

// The camera at which the mesh fills the view.
function fitCamera({ points }) {
  const projected = projectPoints(points, INITIAL_VIEW);
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
    const values = projected.filter((_, index) => index % 3 === axis);
    return [values.reduce((min, value) => Math.min(min, value)), values.reduce((max, value) => Math.max(max, value))];
  });
  const zoom = VIEW_FILL * Math.min(VIEW_WIDTH / (right - left), VIEW_HEIGHT / (bottom - top));
  return { ...INITIAL_VIEW, zoom, panX: (zoom * (VIEW_WIDTH - left - right)) / 2, panY: (zoom * (VIEW_HEIGHT - top - bottom)) / 2 };
}

// One layer in one band: the code of each mapped point, and the colour and the text of each code.
async function decodeLayer(scene, layerIndex, bandIndex, usesBandScale, pointCount) {
  const [layer, band] = [scene.layers[layerIndex], scene.bands[bandIndex]];
  const { offset, step } = band.scales[layerIndex];
  const formatValue = (value) => formatNumber(layer.isLogarithmic ? 10 ** value : value, 2);
  const [lower, upper] = usesBandScale ? band.colourRanges[layerIndex] : layer.colourRange ?? [];
  const getColour = (code) => {
    if (code === UNKNOWN_CODE) return scene.unknownColour;
    const fraction = clampValue((offset + code * step - lower) / (upper - lower), 0, 1);
    return layer.palette[layer.categories ? code : Math.round(fraction * (layer.palette.length - 1))] ?? scene.unknownColour;
  };
  const codes = await decompressArray(band.codes, Uint8Array);
  const scaleNote = usesBandScale ? "Colours fitted to this band." : "The same colours in every band.";
  return {
    codes: codes.subarray(layerIndex * pointCount, (layerIndex + 1) * pointCount),
    palette: Uint32Array.from({ length: UNKNOWN_CODE + 1 }, (_, code) => parseColour(getColour(code))),
    isCategorical: Boolean(layer.categories),
    lineVertices: band.lineVertices ? await decompressArray(band.lineVertices, Int16Array) : [],
    lineTriangles: band.lineTriangles ? await decompressArray(band.lineTriangles, Uint32Array) : [],
    title: `${layer.label}: ${band.label.replace("Whole", "whole")}. ${layer.categories ? "" : scaleNote}`,
    gradient: layer.palette.map((colour, index, { length }) => `${colour} ${(100 * index) / length}% ${(100 * (index + 1)) / length}%`),
    tickLabels: layer.categories ?? TICK_FRACTIONS.map((fraction) => formatValue(lower + fraction * (upper - lower))),
    describeCode: (code) =>
      `${layer.label}: ${code === UNKNOWN_CODE ? "unknown" : layer.categories?.[code] ?? formatValue(offset + code * step)}`,
  };
}

function drawLegend({ title, gradient, tickLabels }) {
  getElement("legend-title").textContent = title;
  getElement("colour-bar").style.background = `linear-gradient(to right, ${gradient})`;
  const ticks = tickLabels.map((textContent) => Object.assign(document.createElement("span"), { textContent }));
  getElement("ticks").replaceChildren(...ticks);
}

function drawAxes(camera) {
  const [right, up] = computeViewAxes(camera);
  getElement("axes").querySelectorAll("path").forEach((path, axis) => {
    path.setAttribute("d", `M0 0L${22 * right[axis]} ${-22 * up[axis]}`);
    path.nextElementSibling.setAttribute("transform", `translate(${31 * right[axis]} ${-31 * up[axis]})`);
  });
}

// `revealRow` is called before the page scrolls to a mark's row.
async function createViewer(scene, revealRow) {
  const [view, tooltip, layerSelect, bandSelect, scaleCheckbox] = ["view", "tooltip", "layer", "band", "band-scale"].map(getElement);
  const canvas = view.querySelector("canvas");
  const [selectionText, rowLink] = getElement("selection").children;
  const surfaceCheckboxes = [...getElement("surface-toggles").querySelectorAll("input")];
  const getSurfaceIndex = (marker) => scene.surfaces.findIndex(({ name }) => name === marker.surfaceName);
  const markers = scene.markers.map((marker) => ({
    ...marker,
    checkboxes: [getElement(`show-${marker.group}`), surfaceCheckboxes.at(getSurfaceIndex(marker))],
  }));
  const markersByRow = new Map(markers.map((marker) => [marker.rowId, marker]));
  const getShownMarkers = () => markers.filter(({ checkboxes }) => checkboxes.every(({ checked }) => checked));
  const mesh = await decodeMesh(scene);
  const initialCamera = fitCamera(mesh);
  const camera = { ...initialCamera };
  let layer, frame, drag, selectedMarker;
  let latestRequestId = 0;

  function renderFrame(pixelRatio) {
    frame = new Frame(mesh, camera, pixelRatio);
    frame.drawSurfaces(surfaceCheckboxes.map(({ checked }) => checked), layer);
  }

  function drawScene() {
    renderFrame(drag ? 1 : 2);
    frame.drawOutlines();
    frame.drawLines(layer.lineVertices, layer.lineTriangles);
    Object.assign(canvas, { width: frame.width, height: frame.height });
    canvas.getContext("2d").putImageData(frame.image, 0, 0);
    drawMarkers(getShownMarkers(), selectedMarker, frame);
    drawAxes(camera);
    if (selectedMarker) selectionText.textContent = describeMarker(selectedMarker).join(". ") + ".";
  }

  async function showLayer() {
    const requestId = ++latestRequestId;
    const decoded = await decodeLayer(scene, layerSelect.selectedIndex, bandSelect.selectedIndex, scaleCheckbox.checked, mesh.mappedPointCount);
    if (requestId !== latestRequestId) return; // superseded while decoding
    layer = decoded;
    drawLegend(layer);
    drawScene();
  }

  function describePoint(pointIndex) {
    const coordinates = scene.origin.map((origin, axis) => origin + scene.step * mesh.points[3 * pointIndex + axis]);
    const texts = coordinates.map((value) => Number(value.toFixed(scene.decimalCount)).toFixed(scene.decimalCount));
    const position = `At ${texts.join(", ")} ${scene.lengthUnit}`;
    const surface = scene.surfaces[mesh.surfaceIndices[pointIndex]];
    return surface ? [surface.name, position, layer.describeCode(layer.codes[pointIndex])] : ["Not mapped", position];
  }

  function describeMarker(marker) {
    const title = `${marker.group === "position" ? "Position" : "Patch"} ${marker.number} on ${marker.surfaceName}`;
    const surfaceIndex = getSurfaceIndex(marker);
    let nearest = null;
    for (let pointIndex = 0; pointIndex < mesh.mappedPointCount; pointIndex++) {
      if (mesh.surfaceIndices[pointIndex] !== surfaceIndex) continue;
      const distance = Math.hypot(...marker.centre.map((value, axis) => value - mesh.points[3 * pointIndex + axis]));
      if (!nearest || distance < nearest.distance) nearest = { pointIndex, distance };
    }
    return nearest ? [title, layer.describeCode(layer.codes[nearest.pointIndex])] : [title];
  }

  // Move the camera until `marker` is in plain view, or else to the first direction that faces it.
  function revealMarker(marker) {
    for (const checkbox of marker.checkboxes) checkbox.checked = true;
    const [x, y, z] = marker.normal;
    const azimuth = Math.hypot(x, y) < 0.2 ? camera.azimuth : Math.atan2(y, x);
    const elevation = clampValue(Math.asin(clampValue(z, -1, 1)), -MAX_MARKER_ELEVATION, MAX_MARKER_ELEVATION);
    const directions = VIEW_OFFSETS.map(([azimuthOffset, elevationOffset]) => ({
      azimuth: azimuth + azimuthOffset,
      elevation: clampValue(elevation + elevationOffset, -MAX_ELEVATION, MAX_ELEVATION),
    }));
    const { panX, panY } = camera;
    for (const direction of [{}, ...directions, directions[0]]) {
      Object.assign(camera, { panX, panY }, direction);
      const [viewX, viewY] = projectPoints(marker.centre, camera);
      if (!isInsideView(viewX, viewY, LABEL_HEIGHT, LABEL_HEIGHT)) panCamera(VIEW_WIDTH / 2 - viewX, VIEW_HEIGHT / 2 - viewY);
      renderFrame(1);
      if (!locateMarker(marker, frame).isOccluded) return;
    }
  }

  function selectMarker(marker) {
    if (selectedMarker) getElement(selectedMarker.rowId).classList.remove("selected");
    selectedMarker = marker;
    const row = getElement(marker.rowId);
    row.classList.add("selected");
    Object.assign(rowLink, { hidden: false, href: `#${marker.rowId}` });
    // Only the table beside the view scrolls, not the page.
    const container = row.closest("#map .scrolling");
    if (container) {
      const [rowBox, containerBox] = [row.getBoundingClientRect(), container.getBoundingClientRect()];
      const headerHeight = container.querySelector("thead").offsetHeight;
      if (rowBox.top < containerBox.top + headerHeight || rowBox.bottom > containerBox.bottom) {
        container.scrollTop += rowBox.top - containerBox.top - containerBox.height / 2;
      }
    }
  }

  function stepMarker(offset) {
    const shownMarkers = getShownMarkers();
    if (!shownMarkers.length) return;
    const index = shownMarkers.indexOf(selectedMarker);
    selectMarker(shownMarkers.at(index < 0 ? Math.min(offset, 0) : (index + offset) % shownMarkers.length));
    revealMarker(selectedMarker);
  }

  function panCamera(offsetX, offsetY) {
    camera.panX += offsetX;
    camera.panY += offsetY;
  }

  function moveCamera(offsetX, offsetY, isPanned) {
    if (isPanned) return panCamera(offsetX, offsetY);
    camera.azimuth -= offsetX / PIXELS_PER_RADIAN;
    camera.elevation = clampValue(camera.elevation + offsetY / PIXELS_PER_RADIAN, -MAX_ELEVATION, MAX_ELEVATION);
  }

  // The point at the view position (x, y) stays where it is.
  function zoomCamera(requestedFactor, [x, y] = [VIEW_WIDTH / 2, VIEW_HEIGHT / 2]) {
    const factor = clampValue(camera.zoom * requestedFactor, MIN_ZOOM, MAX_ZOOM) / camera.zoom;
    camera.zoom *= factor;
    panCamera((1 - factor) * (x - VIEW_WIDTH / 2 - camera.panX), (1 - factor) * (y - VIEW_HEIGHT / 2 - camera.panY));
  }

  function getViewPosition({ clientX, clientY }) {
    const box = view.getBoundingClientRect();
    return [((clientX - box.left) * VIEW_WIDTH) / box.width, ((clientY - box.top) * VIEW_HEIGHT) / box.height];
  }

  const findMarker = (event) => markersByRow.get(event.target.closest("[data-row]")?.dataset.row);

  function showTooltip(event) {
    const [x, y] = getViewPosition(event);
    const { pointIndex } = frame.pickPoint(x, y);
    const marker = findMarker(event);
    tooltip.hidden = !marker && pointIndex < 0;
    if (tooltip.hidden) return;
    tooltip.textContent = (marker ? describeMarker(marker) : describePoint(pointIndex)).join("\n");
    Object.assign(tooltip.style, {
      left: `${(100 * x) / VIEW_WIDTH}%`,
      top: `${(100 * y) / VIEW_HEIGHT}%`,
      translate: x < VIEW_WIDTH / 2 ? "14px 14px" : "calc(-100% - 14px) 14px",
    });
  }

  const actionsByKey = {
    ArrowLeft: (event) => moveCamera(-KEY_STEP, 0, event.shiftKey),
    ArrowRight: (event) => moveCamera(KEY_STEP, 0, event.shiftKey),
    ArrowUp: (event) => moveCamera(0, -KEY_STEP, event.shiftKey),
    ArrowDown: (event) => moveCamera(0, KEY_STEP, event.shiftKey),
    "+": () => zoomCamera(ZOOM_STEP),
    "=": () => zoomCamera(ZOOM_STEP),
    "-": () => zoomCamera(1 / ZOOM_STEP),
    Home: () => Object.assign(camera, initialCamera),
    n: () => stepMarker(1),
    p: () => stepMarker(-1),
  };
  view.onkeydown = (event) => {
    const action = actionsByKey[event.key] ?? actionsByKey[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action(event);
    tooltip.hidden = true;
    drawScene();
  };
  for (const [id, key] of [["zoom-in", "+"], ["zoom-out", "-"], ["reset-view", "Home"]]) {
    getElement(id).onclick = () => {
      actionsByKey[key]();
      drawScene();
    };
  }

  const overlay = view.querySelector("svg");
  overlay.setAttribute("viewBox", `0 0 ${VIEW_WIDTH} ${VIEW_HEIGHT}`);
  overlay.onpointerdown = (event) => {
    drag = { position: getViewPosition(event), distance: 0, marker: findMarker(event) };
    overlay.setPointerCapture(event.pointerId);
    view.focus({ preventScroll: true, focusVisible: false });
  };
  overlay.onpointermove = (event) => {
    if (!drag) return showTooltip(event);
    const position = getViewPosition(event);
    const [offsetX, offsetY] = position.map((value, axis) => value - drag.position[axis]);
    Object.assign(drag, { position, distance: drag.distance + Math.hypot(offsetX, offsetY) });
    moveCamera(offsetX, offsetY, event.shiftKey || event.buttons > 1);
    tooltip.hidden = true;
    drawScene();
  };
  overlay.onpointerup = overlay.onpointercancel = () => {
    if (drag?.marker && drag.distance <= MAX_CLICK_DISTANCE) selectMarker(drag.marker);
    drag = null;
    drawScene();
  };
  overlay.onpointerleave = () => (tooltip.hidden = true);
  overlay.oncontextmenu = (event) => event.preventDefault(); // the right button pans
  view.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // the wheel alone scrolls the page
    event.preventDefault();
    zoomCamera(Math.exp(-event.deltaY / 500), getViewPosition(event));
    drawScene();
  }, { passive: false });

  for (const marker of markers) {
    getElement(marker.rowId).querySelector("button").onclick = () => {
      selectMarker(marker);
      revealMarker(marker);
      drawScene();
      view.scrollIntoView({ block: "nearest" });
    };
  }
  rowLink.onclick = () => revealRow(getElement(selectedMarker.rowId));
  for (const [select, items] of [[layerSelect, scene.layers], [bandSelect, scene.bands]]) {
    select.append(...items.map((item) => new Option(item.label)));
  }
  layerSelect.selectedIndex = DEFAULT_LAYER_INDEX;
  await showLayer();
  for (const control of [layerSelect, bandSelect, scaleCheckbox]) control.onchange = showLayer;
  for (const checkbox of [...surfaceCheckboxes, getElement("show-position"), getElement("show-patch")]) {
    checkbox.onchange = drawScene;
  }
}
