// The numbered marks over the 3D view. Labels move aside, on leader lines, so that none overlap.

const LABEL_HEIGHT = 18; // pixels
const LABEL_DIGIT_WIDTH = 6.5;
const LABEL_GAP = 2;
const DOT_SIZE = 6; // of a mark whose label does not fit
const MAX_DISPLACED_MARKERS = 150; // more are labelled only where they stand clear, until the view is zoomed
const LABEL_RING_COUNT = 6;
const LABEL_RING_SPACING = 15;

// Offsets from a mark at which its label is tried, nearest first.
const LABEL_OFFSETS = [[0, 0]];
for (let ring = 1; ring <= LABEL_RING_COUNT; ring++) {
  for (let step = 0; step < 8 * ring; step++) {
    const [radius, angle] = [LABEL_RING_SPACING * (ring + 0.4), (2 * Math.PI * step) / (8 * ring)];
    LABEL_OFFSETS.push([radius * Math.sin(angle), -radius * Math.cos(angle)]);
  }
}

function createSvgElement(name, attributes = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

const isInsideView = (x, y, marginX = 0, marginY = 0) =>
  x >= marginX && x <= VIEW_WIDTH - marginX && y >= marginY && y <= VIEW_HEIGHT - marginY;

// Return a marker's position in the view, and whether it faces away or lies behind a wall.
function locateMarker(marker, frame) {
  const [x, y, depth] = projectPoints(marker.centre, frame.camera);
  const facing = computeViewAxes(frame.camera)[2].reduce((sum, value, axis) => sum + value * marker.normal[axis], 0);
  return { marker, x, y, isOccluded: facing <= 0 || frame.pickPoint(x, y).depth > depth + DEPTH_TOLERANCE };
}

// Return the first box near `location` that is inside the view and overlaps none of `boxes`, or null.
function placeLabel({ x, y }, width, offsets, boxes) {
  for (const [offsetX, offsetY] of offsets) {
    const box = { x: x + offsetX, y: y + offsetY, width };
    const overlapsBox = (other) => Math.abs(other.y - box.y) < LABEL_HEIGHT + LABEL_GAP
      && Math.abs(other.x - box.x) < (other.width + width) / 2 + LABEL_GAP;
    if (isInsideView(box.x, box.y, width / 2, LABEL_HEIGHT / 2) && !boxes.some(overlapsBox)) return box;
  }
  return null;
}

function drawMarkers(markers, selectedMarker, frame) {
  const locations = markers.map((marker) => locateMarker(marker, frame)).filter(({ x, y }) => isInsideView(x, y));
  const isCrowded = locations.length > MAX_DISPLACED_MARKERS;
  const getPriority = ({ marker, isOccluded }) =>
    (isCrowded && marker === selectedMarker ? 4 : 0) + (marker.group === "position" ? 2 : 0) + (isOccluded ? 0 : 1);
  locations.sort((first, second) => getPriority(second) - getPriority(first));
  const [boxes, leaders, dots, labels] = [[], [], [], []];
  for (const location of locations) {
    const { marker, x, y, isOccluded } = location;
    const isPosition = marker.group === "position";
    const isSelected = marker === selectedMarker;
    const text = isPosition ? `${marker.number}` : `P${marker.number}`;
    const labelWidth = Math.max(LABEL_HEIGHT, LABEL_DIGIT_WIDTH * text.length + 7);
    const offsets = isCrowded && !isPosition && !isSelected ? LABEL_OFFSETS.slice(0, 1) : LABEL_OFFSETS;
    const box = placeLabel(location, labelWidth, offsets, boxes);
    const [width, height] = box ? [labelWidth, LABEL_HEIGHT] : [DOT_SIZE, DOT_SIZE];
    const element = createSvgElement("g", {
      class: [marker.group, isOccluded && "occluded", isSelected && "selected"].filter(Boolean).join(" "),
      transform: `translate(${(box ?? location).x} ${(box ?? location).y})`,
      "data-row": marker.rowId,
    });
    element.append(createSvgElement("rect", { x: -width / 2, y: -height / 2, width, height, rx: isPosition ? height / 2 : 0 }));
    (box ? labels : dots).push(element);
    if (!box) continue;
    boxes.push(box);
    element.append(Object.assign(createSvgElement("text"), { textContent: text }));
    if (box.x !== x || box.y !== y) {
      const d = `M${box.x} ${box.y}L${x} ${y}m-2 -2h4v4h-4z`;
      leaders.push(createSvgElement("path", { d, class: isOccluded ? "occluded" : "" }));
    }
  }
  getElement("leaders").replaceChildren(...leaders);
  getElement("markers").replaceChildren(...dots, ...labels);
}
