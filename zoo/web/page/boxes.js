// Geometry of [x, y, w, h] boxes.

import { clamp } from "./viewport.js";

/** The box between two corners, cut to an image of this size. */
export function boxBetween(from, to, size) {
  const [[x0, y0], [x1, y1]] = [from, to].map((point) => point.map((value, axis) => clamp(value, 0, size[axis])));
  return [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
}

/** The smallest box that holds the point, or else the nearest within `reach`. */
export function boxNear(boxes, [u, v], reach) {
  const gap = ([x, y, w, h]) => Math.hypot(u - clamp(u, x, x + w), v - clamp(v, y, y + h));
  return boxes.filter((box) => gap(box) <= reach).sort((a, b) => gap(a) - gap(b) || a[2] * a[3] - b[2] * b[3])[0];
}
