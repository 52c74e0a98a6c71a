// The live page, a client of docs/protocol.md. All that the server says is shown as text.
const HEADER_BYTES = 16, CLICK_PIXELS = 6, SILENCE_MS = 1500, LONG_SIDE = 1280;
const $ = (id) => document.getElementById(id);
const canvas = $("picture"), pen = canvas.getContext("2d");
let socket, silence, latest, shown, drag;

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
  socket.onmessage = ({ data }) => (typeof data === "string" ? hear(JSON.parse(data)) : show(data, latest));
  socket.onclose = () => {
    disconnected();
    $("login").hidden = false;
    setTimeout(connect, 1000);
  };
}

function disconnected() {
  headline("disconnected", true);
  for (const id of ["control", "confidence", "forward", "turn"]) $(id).textContent = "";
}

function headline(text, stale) {
  $("state").textContent = $("state").dataset.state = text;
  canvas.classList.toggle("stale", stale);
}

function hear(message) {
  if (message.type !== "state") {
    $("error").textContent = message.type === "error" ? message.message : "";
    return;
  }
  const state = (latest = message);
  clearTimeout(silence);
  silence = setTimeout(disconnected, SILENCE_MS);
  headline(state.time === null ? "no picture" : state.stale ? "stale" : state.state, state.stale);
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

// A picture follows the state that describes it. The next is asked for only now, so none queue up.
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
  pen.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  pen.font = "16px system-ui, sans-serif";
  pen.lineWidth = 2.5;
  const outline = (box, colour, caption = "") => {
    const [x, y, w, h] = box.map((value) => value * scale);
    pen.strokeStyle = pen.fillStyle = colour;
    pen.strokeRect(x, y, w, h);
    pen.fillText(caption, x, y - 6);
  };
  for (const { box, name } of state.detections) outline(box, "#5ac8ff", name);
  if (state.box) outline(state.box, state.state === "tracking" ? "#28dc5a" : "#ffb400");
  if (drag) outline(between(drag.from, drag.to), "#fff");
}

function place(event) {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
  return shares.map((share, axis) => Math.min(1, Math.max(0, share)) * shown.state.size[axis]);
}

function between([x0, y0], [x1, y1]) {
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
  drag = { from: place(event), to: place(event), x: event.clientX, y: event.clientY };
};
canvas.onpointermove = (event) => {
  if (!drag) return;
  drag.to = place(event);
  draw();
};
canvas.onpointerup = (event) => {
  if (!drag) return;
  const clicked = Math.hypot(event.clientX - drag.x, event.clientY - drag.y) < CLICK_PIXELS;
  const box = clicked ? smallestDetectionAt(drag.from) : between(drag.from, place(event));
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
