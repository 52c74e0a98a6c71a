// What is drawn over the frame. `toScreen` takes a pixel of the frame to the canvas.

import { colourOf, store, titleOf } from "./store.js";

const DARK = "#0a0c0f", REGION = "#4fd8ff", CROWD = 25, TAG_PX = 17;

export function drawOverlay(context, toScreen) {
  const { view, selected, draft, moved, mode, project } = store;
  if (!view) return;
  Object.assign(context, { font: "600 12px system-ui, sans-serif", textBaseline: "middle", lineJoin: "round" });
  for (const region of view.regions) drawRegion(context, region, region.points.map(toScreen));
  if (mode?.points?.length) drawRegion(context, { kind: "sketch" }, mode.points.map(toScreen));
  const rows = view.boxes.filter(({ box }) => box).sort((a, b) => (a.id === selected) - (b.id === selected));
  for (const { id, box, state, by_person } of rows) {
    const track = project.tracks.get(id), isSelected = id === selected;
    const area = onScreen(moved?.track === id && moved.frame === view.frame ? moved.box : box, toScreen);
    drawBox(context, area, colourOf(id), isSelected ? 2.5 : 1.5, state === "occluded", isSelected && !draft);
    const title = track && (isSelected || track.name) ? titleOf(track).slice(0, 32) : `${id}`;
    const marks = (track?.checked ? " ✓" : "") + (by_person ? " ✎" : "");
    if (isSelected || rows.length <= CROWD) drawTag(context, title + marks, colourOf(id), area[0] - 2, area[1] - (isSelected ? 7 : 3));
  }
  if (draft) drawBox(context, onScreen(draft.box, toScreen), "#fff", 2, true, true);
}

function onScreen([x, y, w, h], toScreen) {
  const [[left, top], [right, bottom]] = [[x, y], [x + w, y + h]].map(toScreen);
  return [left, top, right - left, bottom - top];
}

/** Strokes the current path with a dark edge, so that it shows on any ground. */
function stroke(context, colour, width, dashed = false) {
  for (const [strokeStyle, lineWidth, dash] of [[`${DARK}aa`, width + 2, []], [colour, width, dashed ? [5, 4] : []]]) {
    Object.assign(context, { strokeStyle, lineWidth }).setLineDash(dash);
    context.stroke();
  }
  context.setLineDash([]);
}

// The line lies outside the box, so that it does not cover a small subject.
function drawBox(context, [x, y, w, h], colour, width, dashed, handles) {
  context.beginPath();
  context.rect(x - width / 2, y - width / 2, w + width, h + width);
  stroke(context, colour, width, dashed);
  if (!handles) return;
  context.beginPath();
  for (const left of [x - 6, x + w]) for (const top of [y - 6, y + h]) context.rect(left, top, 6, 6);
  stroke(context, "#fff", 1);
  context.fillStyle = "#fff";
  context.fill();
}

function drawTag(context, text, colour, left, bottom) {
  const top = Math.max(bottom - TAG_PX, 0);
  context.beginPath();
  context.roundRect(left, top, context.measureText(text).width + 8, TAG_PX, 3);
  context.fillStyle = colour;
  context.fill();
  const [red, green, blue] = colour.match(/\w\w/g).map((digits) => parseInt(digits, 16));
  context.fillStyle = 0.3 * red + 0.59 * green + 0.11 * blue > 125 ? DARK : "#fff";
  context.fillText(text, left + 4, top + TAG_PX / 2 + 1);
}

function drawRegion(context, { kind, name }, points) {
  context.beginPath();
  for (const point of points) context.lineTo(...point);
  if (kind === "zone") {
    context.closePath();
    context.fillStyle = `${REGION}22`;
    context.fill();
  }
  if (kind === "sketch") for (const [x, y] of points) context.rect(x - 2, y - 2, 4, 4);
  stroke(context, REGION, 2);
  if (kind === "line") drawSides(context, ...points);
  if (name) drawTag(context, name, REGION, points[0][0], points[0][1] - 4);
}

/** Left and right, as seen along the line from its first point. */
function drawSides(context, [x0, y0], [x1, y1]) {
  const reach = 16 / Math.hypot(x1 - x0, y1 - y0);
  for (const [letter, side] of [["L", -reach], ["R", reach]]) {
    drawTag(context, letter, REGION, (x0 + x1) / 2 - side * (y1 - y0) - 8, (y0 + y1) / 2 + side * (x1 - x0) + TAG_PX / 2);
  }
}
