// The image: a tap selects or picks, and a drag draws, moves or resizes a box, or draws a line.

import { call } from "./api.js";
import { boxBetween, boxNear } from "./boxes.js";
import { $ } from "./dom.js";
import { drawOverlay } from "./drawing.js";
import { addRegion, choose, edit } from "./editing.js";
import { hold, refreshView, setNeededWidth } from "./player.js";
import { watchPointers } from "./pointers.js";
import { selectedRow, store, update, watch } from "./store.js";
import { clamp, Viewport } from "./viewport.js";

const REACH_PX = { mouse: 8, touch: 20, pen: 12 }, MIN_SIDE = 2;
const canvas = $("image"), aspect = () => store.footage?.pixel_aspect ?? 1;
// The viewport's pixels are square, and the footage's may not be.
const toSquare = ([x, y]) => [x * aspect(), y], toStored = ([x, y]) => [x / aspect(), y];
let grip;

export const viewport = new Viewport(canvas, {
  maxZoom: 40,
  overlay(context) {
    drawOverlay(context, (point) => viewport.toScreen(toSquare(point)));
    refreshView(); // a zoom may need a larger image
  },
});
setNeededWidth(() => store.footage.size[0] * aspect() * (store.view ? viewport.scale : innerWidth / store.footage.size[0]) * devicePixelRatio);

watch(["view", "selected", "draft", "moved", "mode", "project"], () => {
  if (store.view) viewport.show(store.view.bitmap, toSquare(store.footage.size), []);
});
watch(["view", "selected"], () => {
  const [x, y, w, h] = selectedRow()?.box ?? [], shown = `${store.selected}@${store.view?.frame}`;
  if (w && canvas.revealed !== shown && !grip) viewport.reveal(toSquare([x + w / 2, y + h / 2]));
  canvas.revealed = shown;
});

const editableBox = () => (store.mode ? undefined : (store.draft ?? selectedRow())?.box);

/** For each axis, the side of the box that a point grips: -1, 1, or 0 for neither. Undefined beside the box. */
function gripped(box, point, reach) {
  if (!box || !boxNear([box], point, reach)) return undefined;
  return point.map((value, axis) => {
    const inward = Math.min(reach, box[axis + 2] / 4), offset = value - box[axis];
    return offset < inward ? -1 : offset > box[axis + 2] - inward ? 1 : 0;
  });
}

function dragged({ box, sides }, from, to) {
  const { size } = store.footage, shift = to.map((value, axis) => value - from[axis]);
  if (!sides) return boxBetween(from, to, size);
  if (!sides.some(Boolean)) {
    return [...shift.map((by, axis) => clamp(box[axis] + by, MIN_SIDE - box[axis + 2], size[axis] - MIN_SIDE)), box[2], box[3]];
  }
  const corner = (end) => shift.map((by, axis) => box[axis] + (end > 0) * box[axis + 2] + (sides[axis] === end) * by);
  return boxBetween(corner(-1), corner(1), size);
}

async function pick(point, frame) {
  const mode = { kind: "picking" };
  update({ mode, draft: null });
  try {
    const { box } = await call("pick", { frame, point, detector: $("detector").value });
    if (store.mode === mode && store.view.frame === frame) update({ draft: { frame, box, by: "model" } });
  } finally {
    if (store.mode === mode) update({ mode: null });
  }
}

function tap(point, { frame, reach }) {
  const { mode, view, draft, footage } = store;
  if (point.some((value, axis) => value < 0 || value > footage.size[axis])) return update({ selected: mode ? store.selected : null });
  if (mode?.points) {
    const points = [...mode.points, point], first = points[0];
    if (mode.kind === "line" && points.length === 2) return addRegion("line", points, frame);
    if (points.length > 3 && boxNear([[...first, 0, 0]], point, reach)) return addRegion("zone", mode.points, frame);
    return update({ mode: { ...mode, points } });
  }
  if (draft && boxNear([draft.box], point, 0)) return;
  const rows = view.boxes.filter(({ box, id }) => box && id !== mode?.track);
  const hit = boxNear(rows.map(({ box }) => box), point, reach / 2);
  if (hit) return choose(rows.find(({ box }) => box === hit).id);
  if (!mode || mode.kind === "picking") return pick(point, frame);
}

function drag(from, to) {
  const { frame, track } = grip, { mode } = store;
  if (mode?.kind === "line") update({ mode: { ...mode, points: [from, to] } });
  else if (mode) return;
  else if (track === undefined) update({ draft: { frame, box: dragged(grip, from, to), by: "person" } });
  else update({ moved: { frame, track, box: dragged(grip, from, to) } });
}

async function drop({ frame, track }) {
  const { mode, draft, moved } = store, isTiny = (box) => Math.min(box[2], box[3]) < MIN_SIDE;
  if (mode?.kind === "line") return addRegion("line", mode.points, frame);
  if (draft && isTiny(draft.box)) return update({ draft: null });
  if (track === undefined || !moved) return;
  try {
    if (!isTiny(moved.box)) await edit({ op: "move", ...moved });
  } finally {
    if (store.moved === moved) update({ moved: null });
  }
}

/** Ends the stroke, and gives `finish` what its press found. */
function release(finish) {
  const ended = grip;
  grip = undefined;
  return ended && finish(ended);
}

watchPointers(canvas, viewport, {
  press(point, pointerType) {
    if (!store.view) return;
    hold();
    if (store.mode?.kind === "picking") update({ mode: null });
    const reach = (REACH_PX[pointerType] ?? REACH_PX.touch) / viewport.scale, { draft, selected, view } = store;
    const box = editableBox(), sides = gripped(box, toStored(point), reach);
    grip = { frame: view.frame, reach, box, sides, draft, track: sides && !draft ? selected : undefined };
  },
  tap: (point) => release((ended) => tap(toStored(point), ended)),
  drag: (from, to) => grip && drag(toStored(from), toStored(to)),
  drop: () => release(drop),
  abort: () => release(({ draft }) => update({ draft, moved: null, ...(store.mode?.kind === "line" && { mode: { kind: "line", points: [] } }) })),
});

canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
  if (!store.view || grip) return;
  const point = toStored(viewport.toImage([offsetX, offsetY]));
  const sides = gripped(editableBox(), point, REACH_PX.mouse / viewport.scale);
  const compass = sides && ["n", "", "s"][sides[1] + 1] + ["w", "", "e"][sides[0] + 1];
  const isOverBox = !store.mode?.points && boxNear(store.view.boxes.map(({ box }) => box).filter(Boolean), point, 0);
  canvas.style.cursor = compass ? `${compass}-resize` : sides ? "move" : isOverBox ? "pointer" : "";
});
