// The Map panel: the flight and the tracks in metres, north up. It loads no tiles.

import { call, coalesced } from "./api.js";
import { $, setText } from "./dom.js";
import { choose } from "./editing.js";
import { watchPointers } from "./pointers.js";
import { colourOf, selectedRow, store, watch } from "./store.js";
import { Viewport } from "./viewport.js";

const FLIGHT = "#8ab4ff", MIN_EXTENT_M = 20, REACH_PX = 16;
const canvas = $("map-canvas"), viewport = new Viewport(canvas, { maxZoom: 200, overlay: drawMap });
let loaded = { flight: [], paths: {} }, corner = [0, 0], size = [1, 1];

const toScreen = ([east, north]) => viewport.toScreen([east - corner[0], corner[1] - north]);

const load = coalesced(async () => {
  const { version } = store.project;
  if (store.tab !== "map" || loaded.version === version) return;
  loaded = { ...(await call("map")), version };
  const points = [loaded.flight, ...Object.values(loaded.paths)].flat();
  const ends = (pick) => [0, 1].map((axis) => points.reduce((end, point) => pick(end, point[axis]), points[0]?.[axis] ?? 0));
  const [low, high] = [ends(Math.min), ends(Math.max)];
  size = low.map((value, axis) => 1.2 * Math.max(high[axis] - value, MIN_EXTENT_M));
  corner = [(low[0] + high[0] - size[0]) / 2, (low[1] + high[1] + size[1]) / 2];
  draw();
  canvas.dataset.paths = Object.values(loaded.paths).filter((path) => path.length).length;
});

function drawMap(context) {
  const line = (points, strokeStyle, lineWidth, dash = []) => {
    Object.assign(context, { strokeStyle, lineWidth, lineJoin: "round" }).setLineDash(dash);
    context.beginPath();
    for (const point of points) context.lineTo(...toScreen(point));
    context.stroke();
  };
  const disc = (point, radius, fillStyle, text = "") => {
    const [x, y] = toScreen(point);
    Object.assign(context, { fillStyle, font: "12px system-ui, sans-serif" }).beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.fill();
    const { width } = context.measureText(text), right = x + radius + 3;
    context.fillText(text, right + width < canvas.clientWidth ? right : x - radius - 3 - width, y - 4);
  };
  line(loaded.flight, FLIGHT, 1.5, [5, 4]);
  for (const [id, path] of Object.entries(loaded.paths)) line(path, colourOf(id), Number(id) === store.selected ? 3.5 : 1);
  for (const point of store.view?.drone ?? []) disc(point, 5, FLIGHT, "drone");
  for (const { id, position } of store.view?.boxes.filter((row) => row.position) ?? []) {
    if (id === store.selected) disc(position.point, position.error * viewport.scale, `${colourOf(id)}33`);
    disc(position.point, id === store.selected ? 6 : 4, colourOf(id), id);
  }
  const longest = 110 / viewport.scale, power = 10 ** Math.floor(Math.log10(longest));
  const metres = power * [5, 2, 1].find((factor) => factor * power <= longest);
  context.fillStyle = "#e9edf2";
  context.fillRect(10, canvas.clientHeight - 12, metres * viewport.scale, 3);
  context.fillText(`${metres} m`, 10, canvas.clientHeight - 18);
  context.fillText("N ↑", 10, 20);
}

function draw() {
  if (store.tab !== "map") return;
  viewport.show(null, size, []);
  const { degrees, error, speed } = selectedRow()?.position ?? {};
  const place = degrees && `${degrees.map((value) => value.toFixed(6)).join(", ")} ± ${error.toFixed(1)} m${speed === null ? "" : `, ${speed.toFixed(1)} m/s`}`;
  setText($("map-note"), !store.state.has_poses ? "The map appears once the camera is placed on it." : (place ?? "Click a path to select its track."));
  load();
}

function distanceToPath(point, path) {
  const [x, y] = point, points = path.map(toScreen);
  return Math.min(...points.map(([x0, y0], place) => {
    const [dx, dy] = (points[place + 1] ?? [x0, y0]).map((value, axis) => value - [x0, y0][axis]);
    const along = Math.min(Math.max(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1), 0), 1);
    return Math.hypot(x - x0 - along * dx, y - y0 - along * dy);
  }));
}

watchPointers(canvas, viewport, {
  press() {},
  drop() {},
  abort() {},
  drag: (from, to) => viewport.transform(1, viewport.toScreen(from), viewport.toScreen(to)),
  tap(point) {
    const nearest = (paths) => paths.map(([id, path]) => [distanceToPath(viewport.toScreen(point), path), Number(id)])
      .filter(([distance]) => distance < REACH_PX).sort(([a], [b]) => a - b)[0];
    const discs = (store.view?.boxes ?? []).filter((row) => row.position).map(({ id, position }) => [id, [position.point]]);
    const hit = nearest(discs) ?? nearest(Object.entries(loaded.paths));
    if (hit) choose(hit[1], { jump: true });
  },
});
watch(["tab", "project", "view", "selected"], draw);
