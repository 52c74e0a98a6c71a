// The live page, a client of docs/reference/protocol.md. Server strings are shown as text, never as HTML.
const HEADER_BYTES = 16, CLICK_PIXELS = 6, SILENCE_MS = 1500, LONG_SIDE = 1280;
const $ = (id) => document.getElementById(id);
const canvas = $("image"), context = canvas.getContext("2d");
let socket, silenceTimer, latest, shown, drag;

function send(message) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

function connect() {
  const token = $("token").value.trim();
  const offered = ["aerozoo.v1", ...(/^[\w-]+$/.test(token) ? [`token.${token}`] : [])];
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/`, offered);
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    $("login").hidden = true;
    send({ type: "picture" });
  };
  socket.onmessage = ({ data }) => (typeof data === "string" ? handleMessage(JSON.parse(data)) : show(data, latest));
  socket.onclose = () => {
    disconnected();
    $("login").hidden = false;
    setTimeout(connect, 1000);
  };
}

function disconnected() {
  setStatus("disconnected", true);
  for (const id of ["control", "confidence", "forward", "turn"]) $(id).textContent = "";
}

function setStatus(text, stale) {
  $("state").textContent = $("state").dataset.state = text;
  canvas.classList.toggle("stale", stale);
}

function handleMessage(message) {
  if (message.type !== "state") {
    $("error").textContent = message.type === "error" ? message.message : "";
    return;
  }
  const state = (latest = message);
  clearTimeout(silenceTimer);
  silenceTimer = setTimeout(disconnected, SILENCE_MS);
  setStatus(state.time === null ? "no video" : state.stale ? "stale" : state.state, state.stale);
  $("source").textContent = state.source;
  $("control").textContent = state.control;
  $("confidence").textContent = state.confidence?.toFixed(2) ?? "";
  $("forward").textContent = `${state.command.forward.toFixed(1)} m/s`;
  $("turn").textContent = `${Math.round((state.command.yaw_rate * 180) / Math.PI)} °/s`;
  $("frames").textContent = `${state.frames}, ${state.dropped} dropped`;
  $("gesture").hidden = !state.gestures;
  $("latency").replaceChildren();
  for (const [stage, { mean, sd }] of Object.entries(state.latency)) {
    const row = $("latency").insertRow();
    row.appendChild(document.createElement("th")).textContent = stage;
    row.insertCell().textContent = `${mean.toFixed(1)} ± ${sd.toFixed(1)}`;
  }
  if (shown?.state.time === state.time) {
    shown.state = state;
    draw();
  }
}

// An image follows the state that describes it. The next is requested only now, so none queue up.
async function show(data, state) {
  try {
    const bitmap = await createImageBitmap(new Blob([data.slice(HEADER_BYTES)]));
    shown?.bitmap.close();
    shown = { bitmap, state };
    draw();
  } finally {
    send({ type: "picture" });
  }
}

function draw() {
  const { bitmap, state } = shown, [width, height] = state.size, scale = LONG_SIDE / Math.max(width, height);
  [canvas.width, canvas.height] = [Math.round(width * scale), Math.round(height * scale)];
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  context.font = "16px system-ui, sans-serif";
  context.lineWidth = 2.5;
  const outline = (box, colour, caption = "") => {
    const [x, y, w, h] = box.map((value) => value * scale);
    context.strokeStyle = context.fillStyle = colour;
    context.strokeRect(x, y, w, h);
    context.fillText(caption, x, y - 6);
  };
  for (const { box, name } of state.detections) outline(box, "#5ac8ff", name);
  if (state.box) outline(state.box, state.state === "tracking" ? "#28dc5a" : "#ffb400");
  if (drag) outline(boxFromCorners(drag.from, drag.to), "#fff");
}

function imagePoint(event) {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  const fractions = [(event.clientX - left) / width, (event.clientY - top) / height];
  return fractions.map((fraction, axis) => Math.min(1, Math.max(0, fraction)) * shown.state.size[axis]);
}

function boxFromCorners([x0, y0], [x1, y1]) {
  return [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
}

function smallestDetectionAt([u, v]) {
  return shown.state.detections
    .map(({ box }) => box)
    .filter(([x, y, w, h]) => x <= u && u <= x + w && y <= v && v <= y + h)
    .sort((a, b) => a[2] * a[3] - b[2] * b[3])[0];
}

canvas.onpointerdown = (event) => {
  if (!shown || event.button !== 0) return;
  canvas.setPointerCapture(event.pointerId);
  drag = { from: imagePoint(event), to: imagePoint(event), x: event.clientX, y: event.clientY };
};
canvas.onpointermove = (event) => {
  if (!drag) return;
  drag.to = imagePoint(event);
  draw();
};
canvas.onpointerup = (event) => {
  if (!drag) return;
  const clicked = Math.hypot(event.clientX - drag.x, event.clientY - drag.y) < CLICK_PIXELS;
  const box = clicked ? smallestDetectionAt(drag.from) : boxFromCorners(drag.from, imagePoint(event));
  drag = null;
  if (box) send({ type: "start", box, time: shown.state.time });
  draw();
};
canvas.onpointercancel = () => (drag = null);

function stop() {
  drag = null;
  send({ type: "stop" });
}
$("stop").onclick = stop;
addEventListener("keydown", ({ key }) => key === "Escape" && stop());
$("gesture").onclick = () => send({ type: "gesture" });
$("login").onsubmit = (event) => event.preventDefault();
connect();
