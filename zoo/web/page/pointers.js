// Turns fingers and the mouse on a viewport's canvas into taps and drags. Two fingers zoom and pan.
// So do the wheel, and a drag with the right or the middle button.

const TAP_SLOP_PX = { mouse: 4, touch: 12, pen: 12 }, WHEEL_PX_PER_DOUBLING = 300;

/**
 * `handlers` has `press(point, pointerType)`, and then `tap(point)`, `drag(from, to)` and `drop(from, to)`, or `abort()`.
 * Points are in the frame's pixels.
 */
export function watchPointers(canvas, viewport, handlers) {
  const down = new Map();
  let stroke, panned;

  const position = (event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  const abort = () => {
    if (stroke) handlers.abort();
    stroke = undefined;
  };

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    panned = event.button === 0 ? undefined : position(event);
    if (panned) return event.preventDefault();
    down.set(event.pointerId, position(event));
    if (down.size > 1) return abort();
    stroke = { start: position(event), from: viewport.toImage(position(event)), dragging: false };
    handlers.press(stroke.from, event.pointerType);
  });

  canvas.addEventListener("pointermove", (event) => {
    if (panned && event.buttons) viewport.transform(1, panned, (panned = position(event)));
    if (!down.has(event.pointerId)) return;
    const before = [...down.values()], point = position(event);
    down.set(event.pointerId, point);
    if (down.size === 2) {
      const after = [...down.values()];
      viewport.transform(distance(...after) / distance(...before) || 1, middle(...before), middle(...after));
    } else if (stroke) {
      stroke.dragging ||= distance(stroke.start, point) > (TAP_SLOP_PX[event.pointerType] ?? TAP_SLOP_PX.touch);
      if (stroke.dragging) handlers.drag(stroke.from, viewport.toImage(point));
    }
  });

  canvas.addEventListener("pointerup", (event) => {
    panned = undefined;
    if (!down.delete(event.pointerId) || !stroke) return;
    if (stroke.dragging) handlers.drop(stroke.from, viewport.toImage(position(event)));
    else handlers.tap(stroke.from);
    stroke = undefined;
  });

  canvas.addEventListener("pointercancel", (event) => down.delete(event.pointerId) && abort());
  // Otherwise Chromium takes a quick drag for a fling, and swallows the next tap, as on Follow, to stop it.
  canvas.addEventListener("touchmove", (event) => event.preventDefault(), { passive: false });
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    viewport.transform(2 ** (-event.deltaY / WHEEL_PX_PER_DOUBLING), position(event));
  }, { passive: false });
}

const distance = ([x0, y0], [x1, y1]) => Math.hypot(x1 - x0, y1 - y0);
const middle = ([x0, y0], [x1, y1]) => [(x0 + x1) / 2, (y0 + y1) / 2];
