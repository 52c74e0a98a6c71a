"use strict";
// World coordinates are Web Mercator's, from 0 to 1 with y down, so that map tiles fit without warping.

const COLOURS = ["#d9480f", "#862e9c", "#2b8a3e", "#c2255c", "#8a6d00", "#0b7285"];
const UNITS = { error: "m", distance: "m", mean_speed: "m/s", max_speed: "m/s", first_time: "s", last_time: "s" };
const EQUATOR = 40075016.686;
const MAX_LISTED = 500;
const MAX_LABELS = 60;
const MAX_TILE_ZOOM = 19;

const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const canvas = element("map");
const pen = canvas.getContext("2d");
const view = { x: 0.5, y: 0.5, scale: 256, width: 0, height: 0 }; // scale: pixels across the world
const tiles = new Map();
const classes = new Map();
let meridian = null;
let selected = null;
let server = null;

function project([longitude, latitude]) {
  meridian ??= longitude;
  const unwrapped = longitude - 360 * Math.round((longitude - meridian) / 360);
  return [unwrapped / 360 + 0.5, 0.5 - Math.asinh(Math.tan((latitude * Math.PI) / 180)) / (2 * Math.PI)];
}

function prepare({ geometry: { type, coordinates }, properties }) {
  const lines = { Point: [[coordinates]], LineString: [coordinates], MultiLineString: coordinates }[type];
  const paths = (lines ?? coordinates.flat()).map((line) => line.map(project));
  return { type, properties, paths, end: paths.at(-1).at(-1) };
}

const context = data.context.features.map(prepare);
const results = data.results.features.map(prepare);
let shown = results;
for (const result of results) {
  const kind = result.properties.class;
  if (!classes.has(kind)) classes.set(kind, COLOURS[classes.size % COLOURS.length]);
  result.colour = classes.get(kind);
}

const toScreen = ([x, y]) => [(x - view.x) * view.scale + view.width / 2, (y - view.y) * view.scale + view.height / 2];
const pixelsPerMetre = () => (view.scale * Math.cosh((0.5 - view.y) * 2 * Math.PI)) / EQUATOR;

function trace(shape) {
  pen.beginPath();
  for (const path of shape.paths) {
    pen.moveTo(...toScreen(path[0]));
    for (const point of path) pen.lineTo(...toScreen(point));
  }
}

function disc(point, radius, colour) {
  pen.beginPath();
  pen.arc(...toScreen(point), radius, 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.fill();
}

function label(text, x, y) {
  Object.assign(pen, { lineWidth: 3, strokeStyle: "#fff", fillStyle: "#101418" });
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

function tile(zoom, column, row) {
  const count = 2 ** zoom;
  const address = server.replace("{z}", zoom).replace("{x}", ((column % count) + count) % count).replace("{y}", row);
  if (!tiles.has(address)) {
    const onerror = () => (element("failure").textContent = "Tiles did not load. Check the network, or name another server.");
    tiles.set(address, Object.assign(new Image(), { onload: draw, onerror, src: address }));
  }
  return tiles.get(address);
}

function drawTiles() {
  const zoom = Math.max(0, Math.min(MAX_TILE_ZOOM, Math.round(Math.log2(view.scale / 256))));
  const count = 2 ** zoom;
  const size = view.scale / count;
  const [left, top] = toScreen([0, 0]);
  for (let column = Math.floor(-left / size); left + column * size < view.width; column++) {
    for (let row = Math.max(0, Math.floor(-top / size)); row < count && top + row * size < view.height; row++) {
      const image = tile(zoom, column, row);
      if (image.naturalWidth) pen.drawImage(image, left + column * size, top + row * size, size + 0.5, size + 0.5);
    }
  }
}

function drawScale() {
  const longest = 140 / pixelsPerMetre();
  const power = 10 ** Math.floor(Math.log10(longest));
  const metres = [5, 2, 1].find((factor) => factor * power <= longest) * power;
  label(metres < 1000 ? `${metres} m` : `${metres / 1000} km`, 12, view.height - 22);
  pen.fillRect(12, view.height - 16, metres * pixelsPerMetre(), 4);
}

function drawLabels() {
  const inView = shown.filter((shape) => {
    const [x, y] = toScreen(shape.end);
    return x > 0 && y > 0 && x < view.width && y < view.height;
  });
  const taken = [];
  for (const shape of [...(selected ? [selected] : []), ...(inView.length <= MAX_LABELS ? inView : [])]) {
    const [x, y] = toScreen(shape.end);
    const width = pen.measureText(shape.properties.name).width;
    if (taken.some((other) => Math.abs(other.y - y) < 14 && x < other.x + other.width && other.x < x + width)) continue;
    taken.push({ x, y, width });
    label(shape.properties.name, x + 8, y - 6);
  }
}

function draw() {
  Object.assign(view, { width: canvas.clientWidth, height: canvas.clientHeight });
  Object.assign(canvas, { width: view.width * devicePixelRatio, height: view.height * devicePixelRatio });
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { lineJoin: "round", font: "13px system-ui, sans-serif" });
  if (server) drawTiles();
  for (const shape of context) {
    const area = shape.type === "MultiPolygon";
    Object.assign(pen, { strokeStyle: "#0a4fc4", fillStyle: "#0a4fc41a", lineWidth: area ? 0.5 : 2 });
    pen.setLineDash(area ? [] : [6, 4]);
    trace(shape);
    pen.stroke();
    if (area) pen.fill("evenodd");
    else disc(shape.end, 5, "#0a4fc4");
  }
  pen.setLineDash([]);
  if (selected) disc(selected.end, selected.properties.error * pixelsPerMetre(), `${selected.colour}33`);
  for (const shape of shown) {
    Object.assign(pen, { strokeStyle: shape.colour, lineWidth: shape === selected ? 4 : 1.5 });
    trace(shape);
    pen.stroke();
    disc(shape.end, shape === selected ? 6 : 4, shape.colour);
  }
  drawLabels();
  drawScale();
}

function fit() {
  const [low, high] = [[Infinity, Infinity], [-Infinity, -Infinity]];
  for (const point of [...results, ...context].flatMap((shape) => shape.paths.flat())) {
    for (const axis of [0, 1]) {
      low[axis] = Math.min(low[axis], point[axis]);
      high[axis] = Math.max(high[axis], point[axis]);
    }
  }
  const scale = 0.9 * Math.min(view.width / (high[0] - low[0]), view.height / (high[1] - low[1]));
  Object.assign(view, { x: (low[0] + high[0]) / 2, y: (low[1] + high[1]) / 2, scale: Math.min(scale, 2 ** 30) });
  draw();
}

function zoomBy(factor, x = view.width / 2, y = view.height / 2) {
  const scale = Math.max(1024, Math.min(2 ** 32, view.scale * factor));
  view.x += (x - view.width / 2) * (1 / view.scale - 1 / scale);
  view.y += (y - view.height / 2) * (1 / view.scale - 1 / scale);
  view.scale = scale;
  draw();
}

function select(shape) {
  selected = shape;
  const table = element("details");
  table.replaceChildren();
  for (const [key, value] of Object.entries(shape?.properties ?? {})) {
    if (value === null || key === "name") continue;
    const row = table.insertRow();
    row.append(Object.assign(document.createElement("th"), { textContent: key.replaceAll("_", " ") }));
    row.insertCell().textContent = key in UNITS ? `${value.toFixed(1)} ${UNITS[key]}` : value;
  }
  for (const button of element("list").children) button.setAttribute("aria-pressed", button.shape === shape);
  draw();
}

function list() {
  const wanted = element("filter").value.toLowerCase();
  shown = results.filter((shape) => shape.properties.name.toLowerCase().includes(wanted));
  const cut = shown.length > MAX_LISTED ? `; the first ${MAX_LISTED} are listed` : "";
  element("count").textContent = `${shown.length} of ${results.length} on the map${cut}`;
  const buttons = shown.slice(0, MAX_LISTED).map((shape) => {
    const button = Object.assign(document.createElement("button"), { textContent: shape.properties.name, shape });
    button.style.borderColor = shape.colour;
    button.onclick = () => {
      [view.x, view.y] = shape.end;
      select(shape);
    };
    return button;
  });
  element("list").replaceChildren(...buttons);
  select(shown.length === 1 ? shown[0] : null);
}

function pick(x, y) {
  pen.lineWidth = 12;
  const distance = (shape) => Math.hypot(toScreen(shape.end)[0] - x, toScreen(shape.end)[1] - y);
  const near = shown.filter((shape) => distance(shape) < 14).sort((a, b) => distance(a) - distance(b));
  const crossed = (shape) => {
    trace(shape);
    return pen.isPointInStroke(x * devicePixelRatio, y * devicePixelRatio);
  };
  select(near[0] ?? shown.find(crossed) ?? null);
}

let drag = null;
canvas.onpointerdown = (event) => {
  if (!event.isPrimary) return;
  canvas.setPointerCapture(event.pointerId);
  drag = { x: event.offsetX, y: event.offsetY, moved: 0 };
};
canvas.onpointermove = (event) => {
  if (!drag || !event.isPrimary) return;
  const [right, down] = [event.offsetX - drag.x, event.offsetY - drag.y];
  drag = { x: event.offsetX, y: event.offsetY, moved: drag.moved + Math.hypot(right, down) };
  view.x -= right / view.scale;
  view.y = Math.max(0, Math.min(1, view.y - down / view.scale));
  draw();
};
canvas.onpointerup = (event) => {
  if (drag?.moved < 5) pick(event.offsetX, event.offsetY);
  drag = null;
};
canvas.onpointercancel = () => (drag = null);
canvas.onwheel = (event) => {
  event.preventDefault();
  zoomBy(2 ** (-event.deltaY / 300), event.offsetX, event.offsetY);
};
element("in").onclick = () => zoomBy(2);
element("out").onclick = () => zoomBy(0.5);
element("fit").onclick = fit;
element("filter").oninput = list;
element("tiles").onsubmit = (event) => {
  event.preventDefault();
  server = server ? null : element("server").value;
  tiles.clear();
  element("failure").textContent = "";
  element("load").textContent = server ? "Hide map tiles" : "Load map tiles";
  element("credit").hidden = !server?.includes("openstreetmap");
  draw();
};
onresize = draw;
document.title = element("title").textContent = data.title;
list();
fit();
