// One view on a canvas. Pixels are [x, y] from the centre of the image's first, as in the table.

const MAX_SCALE = 40; // screen pixels for one of the image

// The zoom and the centre that all panels share.
export class Viewpoint {
  size = [1, 1];

  constructor() {
    this.fit();
  }

  fit() {
    this.zoom = 1;
    this.centre = this.size.map((side) => side / 2 - 0.5);
  }

  resize(size) {
    if (String(size) === String(this.size)) return;
    this.size = size;
    this.fit();
  }

  contains(pixel) {
    return pixel.every((value, axis) => value >= -0.5 && value <= this.size[axis] - 0.5);
  }

  clamped(pixel) {
    return pixel.map((value, axis) => Math.min(Math.max(value, 0), this.size[axis] - 1));
  }
}

export class Panel {
  picture = null;
  // From the left view's pixels to this one's, so that a zoomed right view shows the same thing.
  offset = [0, 0];

  constructor(name, viewpoint) {
    this.name = name;
    this.viewpoint = viewpoint;
    this.canvas = document.querySelector(`#${name} > canvas`);
    this.pen = this.canvas.getContext("2d");
  }

  get visible() {
    return this.canvas.clientWidth > 0;
  }

  get #extent() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  get scale() {
    const { size, zoom } = this.viewpoint;
    return zoom * Math.min(...this.#extent.map((side, axis) => side / size[axis]));
  }

  get #centre() {
    const { centre, zoom } = this.viewpoint;
    return centre.map((value, axis) => value + this.offset[axis] * Math.min(zoom - 1, 1));
  }

  toScreen(pixel) {
    const [centre, scale, extent] = [this.#centre, this.scale, this.#extent];
    return pixel.map((value, axis) => (value - centre[axis]) * scale + extent[axis] / 2);
  }

  toPixel(place) {
    const [centre, scale, extent] = [this.#centre, this.scale, this.#extent];
    return place.map((value, axis) => (value - extent[axis] / 2) / scale + centre[axis]);
  }

  placeOf(event) {
    const box = this.canvas.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  shows(pixel) {
    return this.toScreen(pixel).every((value, axis) => value >= 0 && value <= this.#extent[axis]);
  }

  // Pan until `pixel` lies at `place`.
  hold(pixel, place) {
    const { viewpoint } = this;
    const there = this.toPixel(place);
    const moved = viewpoint.centre.map((value, axis) => value + pixel[axis] - there[axis]);
    viewpoint.centre = viewpoint.clamped(moved);
  }

  zoomBy(factor, place = this.#extent.map((side) => side / 2)) {
    const pixel = this.toPixel(place);
    const most = Math.max(MAX_SCALE / this.scale, 1);
    this.viewpoint.zoom *= Math.min(factor, most);
    if (this.viewpoint.zoom <= 1) this.viewpoint.fit();
    else this.hold(pixel, place);
  }

  // Clear it and draw the picture. The pen then works in the units of `toScreen`.
  begin() {
    const { canvas, pen } = this;
    const [width, height] = this.#extent.map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, ...this.#extent);
    if (!this.picture) return;
    const size = this.viewpoint.size.map((side) => side * this.scale);
    pen.imageSmoothingEnabled = size[0] < 4 * this.picture.width;
    pen.imageSmoothingQuality = "medium";
    pen.drawImage(this.picture, ...this.toScreen([-0.5, -0.5]), ...size);
  }

  line(pixels, colour, dashes = []) {
    this.pen.beginPath();
    for (const pixel of pixels) this.pen.lineTo(...this.toScreen(pixel));
    this.#stroke(colour, dashes);
  }

  // Open in the middle, so that it never hides the point. A square says that it was placed by hand.
  handle(pixel, colour, { square = false, radius = 6, dashes = [] } = {}) {
    const [x, y] = this.toScreen(pixel);
    this.pen.beginPath();
    if (square) this.pen.rect(x - radius, y - radius, 2 * radius, 2 * radius);
    else this.pen.arc(x, y, radius, 0, 2 * Math.PI);
    this.#stroke(colour, dashes);
  }

  caption(pixel, text, colour) {
    const { pen } = this;
    pen.font = "13px system-ui, sans-serif";
    const width = pen.measureText(text).width;
    let [x, y] = this.toScreen(pixel);
    if (!this.shows(pixel)) return;
    x = Math.max(Math.min(x - width / 2, this.#extent[0] - width - 4), 4);
    y = Math.max(y - 16, 16);
    pen.fillStyle = "#000c";
    pen.fillRect(x - 4, y - 14, width + 8, 19);
    pen.fillStyle = colour;
    pen.fillText(text, x, y);
  }

  #stroke(colour, dashes) {
    this.pen.setLineDash(dashes);
    for (const [strokeStyle, lineWidth] of [["#000a", 4], [colour, 2]]) {
      Object.assign(this.pen, { strokeStyle, lineWidth }).stroke();
    }
  }
}

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

// The point of a polyline that is nearest to `pixel`; or that itself, if there is no line.
export function nearestOn(curve, pixel) {
  let best = null;
  for (let index = 1; index < curve.length; index++) {
    const [[x, y], to] = [curve[index - 1], curve[index]];
    const [dx, dy] = [to[0] - x, to[1] - y];
    const along = ((pixel[0] - x) * dx + (pixel[1] - y) * dy) / (dx * dx + dy * dy || 1);
    const share = Math.min(Math.max(along, 0), 1);
    const point = [x + share * dx, y + share * dy];
    if (!best || distance(point, pixel) < distance(best, pixel)) best = point;
  }
  return best ?? pixel;
}
