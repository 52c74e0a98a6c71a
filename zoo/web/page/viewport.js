// A canvas that shows an image with boxes, zoomed and panned. Lines and labels keep their size on the screen.

const MAX_ZOOM = 8, LABEL_PX = 16, LINE_PX = 3, OUTLINE = "#101418";

export class Viewport {
  zoom = 1;
  #canvas;
  #maxZoom;
  #overlay;
  #bitmap;
  #size = [1, 1];
  #boxes = [];
  #centre = [0.5, 0.5]; // the point in the canvas's middle, in fractions of the image

  /** `overlay(context)` draws on top, in the canvas's own pixels. */
  constructor(canvas, { maxZoom = MAX_ZOOM, overlay } = {}) {
    [this.#canvas, this.#maxZoom, this.#overlay] = [canvas, maxZoom, overlay];
    new ResizeObserver(() => this.#draw()).observe(canvas);
  }

  /** `size` is the frame's own, to which boxes refer. Each of `boxes` has a `box`, a `colour` and perhaps a `label`. */
  show(bitmap, size, boxes) {
    [this.#bitmap, this.#size, this.#boxes] = [bitmap, size, boxes];
    this.#draw();
  }

  /** Screen pixels for each of the frame's. */
  get scale() {
    return this.zoom * Math.min(...this.#extent.map((side, axis) => side / this.#size[axis]));
  }

  /** The frame's pixel under a point of the canvas. It may lie outside the frame. */
  toImage(point) {
    return point.map((value, axis) => (value - this.#origin[axis]) / this.scale);
  }

  /** The canvas's point over a pixel of the frame. */
  toScreen(point) {
    return point.map((value, axis) => value * this.scale + this.#origin[axis]);
  }

  /** Pans to a pixel of the frame, unless it is well in view. */
  reveal(point) {
    const shown = this.toScreen(point), extent = this.#extent;
    if (shown.some((value, axis) => Math.abs(value / extent[axis] - 0.5) > 0.42)) this.transform(1, shown, extent.map((side) => side / 2));
  }

  /** Zooms about the canvas's point `from`, and moves that to `to`. */
  transform(factor, from = this.#extent.map((side) => side / 2), to = from) {
    const anchor = this.toImage(from);
    this.zoom = clamp(this.zoom * factor, 1, this.#maxZoom);
    this.#centre = anchor.map((value, axis) => (value + (this.#extent[axis] / 2 - to[axis]) / this.scale) / this.#size[axis]);
    this.#draw();
  }

  get #extent() {
    return [this.#canvas.clientWidth, this.#canvas.clientHeight];
  }

  get #origin() {
    return this.#extent.map((side, axis) => {
      const shown = this.#size[axis] * this.scale;
      return shown <= side ? (side - shown) / 2 : clamp(side / 2 - this.#centre[axis] * shown, side - shown, 0);
    });
  }

  #draw() {
    const canvas = this.#canvas, context = canvas.getContext("2d"), [left, top] = this.#origin, scale = this.scale;
    const [width, height] = this.#extent.map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, width, height);
    if (this.#bitmap) context.drawImage(this.#bitmap, left, top, this.#size[0] * scale, this.#size[1] * scale);
    if (scale > 0) this.#overlay?.(context);
    if (!this.#bitmap) return;
    context.font = `bold ${LABEL_PX}px system-ui, sans-serif`;
    for (const { box: [x, y, w, h], colour, label } of this.#boxes) {
      // The line lies outside the box, so that it does not cover a small subject.
      const area = [left + x * scale - LINE_PX, top + y * scale - LINE_PX, w * scale + 2 * LINE_PX, h * scale + 2 * LINE_PX];
      for (const [strokeStyle, lineWidth] of [[OUTLINE, LINE_PX + 2], [colour, LINE_PX]]) {
        Object.assign(context, { strokeStyle, lineWidth });
        context.strokeRect(...area);
      }
      if (label) drawLabel(context, label, colour, area[0] - LINE_PX / 2, Math.max(area[1] - LINE_PX, LABEL_PX + 4));
    }
  }
}

function drawLabel(context, text, colour, left, bottom) {
  context.fillStyle = colour;
  context.fillRect(left, bottom - LABEL_PX - 4, context.measureText(text).width + 8, LABEL_PX + 4);
  context.fillStyle = OUTLINE;
  context.fillText(text, left + 4, bottom - 5);
}

export function clamp(value, low, high) {
  return Math.min(high, Math.max(low, value));
}
