// An orthographic z-buffer renderer on a 2D canvas, which works without WebGL, as over a remote
// desktop. Back-face culling hides the near walls. Its buffers also answer what lies under a pixel.

const VIEW_WIDTH = 740; // CSS pixels at full size
const VIEW_HEIGHT = 470;
const SCENE_RADIUS = 2 ** 15 - 1; // MAX_COORDINATE of scene.py
const DEPTH_TOLERANCE = 0.02 * SCENE_RADIUS;
const UNKNOWN_CODE = 255;

// Pixels are little-endian RGBA.
const packColour = (red, green, blue) => ((255 << 24) | (blue << 16) | (green << 8) | red) >>> 0;
const parseColour = (hex) => packColour(...[1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16)));
const BACKGROUND_COLOUR = parseColour("#ffffff");
const OUTLINE_COLOUR = parseColour("#444444");
const NODAL_LINE_COLOUR = parseColour("#4dffff");

// Return the unit vectors to the right of the view, to its top, and towards the viewer.
function computeViewAxes({ azimuth, elevation }) {
  const [cosAzimuth, sinAzimuth] = [Math.cos(azimuth), Math.sin(azimuth)];
  const [cosElevation, sinElevation] = [Math.cos(elevation), Math.sin(elevation)];
  return [
    [-sinAzimuth, cosAzimuth, 0],
    [-cosAzimuth * sinElevation, -sinAzimuth * sinElevation, cosElevation],
    [cosAzimuth * cosElevation, sinAzimuth * cosElevation, sinElevation],
  ];
}

// Return x and y in pixels and the depth towards the viewer, interleaved like the `coordinates`.
function projectPoints(coordinates, camera, pixelRatio = 1) {
  const [right, up, forward] = computeViewAxes(camera);
  const scale = (pixelRatio * camera.zoom * VIEW_HEIGHT) / (2 * SCENE_RADIUS);
  const [centreX, centreY] = [pixelRatio * (VIEW_WIDTH / 2 + camera.panX), pixelRatio * (VIEW_HEIGHT / 2 + camera.panY)];
  const projected = new Float64Array(coordinates.length);
  for (let index = 0; index < coordinates.length; index += 3) {
    const x = coordinates[index], y = coordinates[index + 1], z = coordinates[index + 2];
    projected[index] = centreX + scale * (right[0] * x + right[1] * y);
    projected[index + 1] = centreY - scale * (up[0] * x + up[1] * y + up[2] * z);
    projected[index + 2] = forward[0] * x + forward[1] * y + forward[2] * z;
  }
  return projected;
}

// One rendered image. `mesh` has points, triangles, and the index of each point's surface.
class Frame {
  constructor(mesh, camera, pixelRatio) {
    Object.assign(this, { mesh, camera: { ...camera }, pixelRatio });
    this.width = pixelRatio * VIEW_WIDTH;
    this.height = pixelRatio * VIEW_HEIGHT;
    this.image = new ImageData(this.width, this.height);
    this.colours = new Uint32Array(this.image.data.buffer).fill(BACKGROUND_COLOUR);
    this.depths = new Float32Array(this.colours.length).fill(-Infinity);
    this.pointIndices = new Int32Array(this.colours.length).fill(-1); // the nearest vertex
    this.isTriangleDrawn = new Uint8Array(mesh.triangles.length / 3);
  }

  // `codes` are those of the mapped points, and `palette` has the colour of each code.
  drawSurfaces(isSurfaceShown, { codes, palette, isCategorical }) {
    const { width, height, colours, depths, pointIndices, isTriangleDrawn } = this;
    const { points, triangles, surfaceIndices } = this.mesh;
    const projected = projectPoints(points, this.camera, this.pixelRatio);
    const depthPerPixel = (2 * SCENE_RADIUS) / (height * this.camera.zoom);
    for (let index = 0; index < triangles.length; index += 3) {
      const a = triangles[index], b = triangles[index + 1], c = triangles[index + 2];
      const ax = projected[3 * a], ay = projected[3 * a + 1], az = projected[3 * a + 2];
      const bx = projected[3 * b] - ax, by = projected[3 * b + 1] - ay, bz = projected[3 * b + 2] - az;
      const cx = projected[3 * c] - ax, cy = projected[3 * c + 1] - ay, cz = projected[3 * c + 2] - az;
      const area = bx * cy - by * cx; // negative where the air's side faces the viewer, as y points down
      if (area > -1e-9 || !isSurfaceShown[surfaceIndices[a]]) continue;
      isTriangleDrawn[index / 3] = 1;
      let grey = 0;
      if (a >= codes.length) {
        const gradient = Math.hypot(bz * cy - cz * by, cz * bx - bz * cx) / (area * depthPerPixel);
        const level = Math.round(185 + 55 / Math.hypot(1, gradient));
        grey = packColour(level, level, level);
      }
      const isInterpolated = !isCategorical && Math.max(codes[a], codes[b], codes[c]) < UNKNOWN_CODE;
      const minX = Math.max(Math.ceil(ax + Math.min(0, bx, cx)), 0), maxX = Math.min(ax + Math.max(0, bx, cx), width - 1);
      const minY = Math.max(Math.ceil(ay + Math.min(0, by, cy)), 0), maxY = Math.min(ay + Math.max(0, by, cy), height - 1);
      for (let y = minY; y <= maxY; y++) {
        for (let x = minX; x <= maxX; x++) {
          const weightB = ((x - ax) * cy - (y - ay) * cx) / area;
          const weightC = (bx * (y - ay) - by * (x - ax)) / area;
          const weightA = 1 - weightB - weightC;
          if (weightA < -1e-6 || weightB < -1e-6 || weightC < -1e-6) continue;
          const pixel = y * width + x;
          const depth = az + weightB * bz + weightC * cz;
          if (depth <= depths[pixel]) continue;
          const nearest = weightA > weightB && weightA > weightC ? a : weightB > weightC ? b : c;
          const code = isInterpolated ? (weightA * codes[a] + weightB * codes[b] + weightC * codes[c] + 0.5) | 0 : codes[nearest];
          depths[pixel] = depth;
          pointIndices[pixel] = nearest;
          colours[pixel] = grey || palette[code];
        }
      }
    }
  }

  // Darken the pixels at which the surface changes or the depth jumps.
  drawOutlines() {
    const { width, colours, depths, pointIndices } = this;
    const { surfaceIndices } = this.mesh;
    const getSurfaceIndex = (pixel) => (pointIndices[pixel] < 0 ? -1 : surfaceIndices[pointIndices[pixel]]);
    const isEdge = (pixel, neighbour) => getSurfaceIndex(pixel) !== getSurfaceIndex(neighbour)
      || Math.abs(depths[pixel] - depths[neighbour]) > 3 * DEPTH_TOLERANCE;
    for (let row = 0; row < colours.length - width; row += width) {
      for (let pixel = row; pixel < row + width - 1; pixel++) {
        if (isEdge(pixel, pixel + 1) || isEdge(pixel, pixel + width)) colours[pixel] = OUTLINE_COLOUR;
      }
    }
  }

  // Draw the segments between pairs of `vertices`, each of which lies in one triangle.
  drawLines(vertices, triangleIndices) {
    const { width, height, colours, depths, pixelRatio } = this;
    const projected = projectPoints(vertices, this.camera, pixelRatio);
    const lineWidth = pixelRatio + 1;
    triangleIndices.forEach((triangleIndex, segment) => {
      if (!this.isTriangleDrawn[triangleIndex]) return;
      const [x0, y0, z0, x1, y1, z1] = projected.subarray(6 * segment, 6 * segment + 6);
      const stepCount = Math.ceil(Math.hypot(x1 - x0, y1 - y0)) || 1;
      for (let step = 0; step <= stepCount; step++) {
        const fraction = step / stepCount;
        const [x, y] = [Math.round(x0 + fraction * (x1 - x0)), Math.round(y0 + fraction * (y1 - y0))];
        if (x < 0 || y < 0 || x > width - lineWidth || y > height - lineWidth) continue;
        if (depths[y * width + x] > z0 + fraction * (z1 - z0) + DEPTH_TOLERANCE) continue;
        for (let row = y; row < y + lineWidth; row++) {
          colours.fill(NODAL_LINE_COLOUR, row * width + x, row * width + x + lineWidth);
        }
      }
    });
  }

  // Return the vertex nearest to what is drawn at a position in view pixels, or -1, and its depth.
  pickPoint(viewX, viewY) {
    const [x, y] = [Math.round(this.pixelRatio * viewX), Math.round(this.pixelRatio * viewY)];
    const pixel = x >= 0 && x < this.width ? y * this.width + x : -1;
    return { pointIndex: this.pointIndices[pixel] ?? -1, depth: this.depths[pixel] ?? -Infinity };
  }
}
