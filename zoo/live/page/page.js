// The live page, a client of docs/reference/protocol.md.

import { CandidateCard } from "./candidate.js";
import { Connection } from "./connection.js";
import { $, onPress, sentence, setText } from "./dom.js";
import { showElements, showFigures, showNotice, showStatus } from "./panel.js";
import { Picker } from "./picker.js";
import { watchPointers } from "./pointers.js";
import { Viewport } from "./viewport.js";
import { describe } from "./wording.js";

const HEADER_BYTES = 16, FIGURES_MS = 500, STOP_REPLY_MS = 1000, RECONNECT_MARGIN_MS = 1000;
const COLOURS = { detection: "#6fd3ff", tracking: "#3df06b", doubtful: "#ffd43b", selection: "#fff" };
const UNDELIVERED = "Stop was not delivered. Take manual control. It is sent again when the link is back.";

/** The server's latest state, and the latest image with the state that describes it. */
let state, frame;
let wantsImage = true, stopIsOwed = false, stopsInFlight = 0;

const connection = new Connection("aerozoo.v1", { status: handleLink, message: handleState, binary: handleImage });
const viewport = new Viewport($("image"));
const picker = new Picker({ request, notify, render });
const card = new CandidateCard(connection);

const isOnline = () => connection.status === "open";
/** A silent link may only be pausing, and loses nothing that is sent meanwhile. */
const isConnected = () => isOnline() || connection.status === "silent";
const hasImage = () => frame?.state.source === state.source;

function notify(text) {
  if (!stopIsOwed) showNotice(text);
}

async function request(message) {
  const reply = await connection.request(message);
  if (reply.type === "error") notify(sentence(reply.message));
  return reply;
}

async function stop() {
  const warn = () => {
    stopIsOwed = true;
    showNotice(UNDELIVERED, true);
  };
  const timer = setTimeout(warn, isOnline() ? STOP_REPLY_MS : 0), replied = connection.request({ type: "stop" });
  picker.release();
  notify("");
  stopsInFlight++;
  const { type } = await replied;
  stopsInFlight--;
  clearTimeout(timer);
  if (type === "undelivered") return warn();
  if (stopIsOwed) showNotice("Stop has now been delivered.");
  stopIsOwed = false;
}

function handleLink() {
  if (isOnline() && stopIsOwed && !stopsInFlight) stop();
  if (!isConnected()) {
    picker.release();
    wantsImage = true;
  }
  render();
}

function handleState(message) {
  if (message.type !== "state") return;
  // A notice is about the situation in which it was shown.
  if (state && (state.control !== message.control || state.source !== message.source)) notify("");
  if (state?.source !== message.source || pickRefusal(message)) picker.release();
  state = message;
  // By then the server has dropped this client anyway.
  connection.patience = 1000 * state.silence + RECONNECT_MARGIN_MS;
  if (frame?.state.time === state.time && frame !== picker.held) frame.state = state;
  if (wantsImage) wantsImage = !connection.send({ type: "picture" });
  if (state.candidate) card.refresh();
  render();
}

// An image follows the state that describes it. The next is requested only now, so none queue up.
async function handleImage(data) {
  const described = state;
  try {
    const bitmap = await createImageBitmap(new Blob([data.slice(HEADER_BYTES)]));
    if (frame !== picker.held) frame?.bitmap.close();
    frame = { bitmap, state: described };
    picker.resolveTap(frame);
    render();
  } finally {
    wantsImage = !connection.send({ type: "picture" });
  }
}

/** Why nothing can be picked now, if so. The video is never paused while the drone may move. */
function pickRefusal({ control, state: name, autopilot }) {
  if (control === "taken") return "Another device has control, until it stops or leaves.";
  if (autopilot?.problems.length) return autopilot.problems[0];
  return name === "idle" || name === "lost" ? undefined : "Press Stop before you pick another subject.";
}

function boxesOn({ detections, box, state: name, candidate }) {
  const chosen = picker.sketch ?? picker.selection?.box;
  return [
    ...detections.map((detection) => ({ box: detection.box, colour: COLOURS.detection })),
    box && { box, colour: name === "occluded" ? COLOURS.doubtful : COLOURS.tracking },
    candidate && { box: candidate.box, colour: COLOURS.doubtful, label: "Subject?" },
    chosen && { box: chosen, colour: COLOURS.selection, label: picker.sketch ? "" : "Selected" },
  ].filter(Boolean);
}

function render() {
  const online = isOnline(), held = picker.held, shown = held ?? frame;
  const mayCommand = online && !held && state.control !== "taken";
  const asking = online && !held && state.candidate && state.candidate.id === card.id;
  const idle = mayCommand && state.state === "idle", answering = asking && mayCommand;
  showStatus(describe(connection.status, state, picker, online && hasImage()));
  showElements({
    login: ["login", "wrong-token"].includes(connection.status),
    candidate: asking,
    reject: answering,
    confirm: answering,
    cancel: held,
    follow: held,
    gesture: idle && state.gestures,
    reset: idle && state.simulated,
    "show-details": !held && !answering,
  });
  $("follow").disabled = !(online && picker.selection);
  $("stop").classList.toggle("offline", !online);
  setText($("stop"), online ? "Stop" : "Stop (no link)");
  $("image").classList.toggle("stale", !online || (state.stale && !held && state.state !== "starting"));
  if (shown) viewport.show(shown.bitmap, shown.state.size, boxesOn(shown.state));
}

/** Why a touch cannot pick now, if so. */
function touchRefusal() {
  if (!isConnected()) return "Nothing can be picked without a link.";
  return pickRefusal(state) ?? (hasImage() ? undefined : "There is no image yet.");
}

/** Runs a step of picking, or says why there is none. */
function picking(step) {
  return (...points) => (picker.held ? step(...points) : notify(touchRefusal() ?? "That touch came too early. Pick again."));
}

watchPointers($("image"), viewport, {
  press: () => touchRefusal() || picker.press(frame),
  tap: picking((point) => picker.tap(point, viewport.scale, frame)),
  drag: (from, to) => picker.drag(from, to),
  drop: picking((from, to) => picker.drop(from, to)),
  abort: () => picker.abort(),
});

async function follow() {
  notify("");
  await picker.follow();
  if (!picker.held) viewport.transform(0); // the subject would soon leave a zoomed view
}

onPress($("stop"), stop);
$("follow").onclick = follow;
$("cancel").onclick = () => {
  notify("");
  picker.release();
};
$("confirm").onclick = () => request({ type: "confirm", id: card.id });
$("reject").onclick = stop;
$("gesture").onclick = () => request({ type: "gesture" });
$("reset").onclick = () => request({ type: "reset" });
$("zoom-in").onclick = () => viewport.transform(2);
$("zoom-out").onclick = () => viewport.transform(0.5);
$("show-details").onclick = () => {
  $("show-details").ariaExpanded = !$("details").toggleAttribute("hidden");
  showFigures(isOnline() ? state : undefined);
};
$("login").onsubmit = (event) => {
  event.preventDefault();
  connection.login($("token").value.trim());
};
addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape") stop();
  if (key === "Enter" && target === document.body && picker.selection) follow();
});
setInterval(() => showFigures(isOnline() ? state : undefined), FIGURES_MS);
connection.connect();
