// Binds the actions to their buttons and keys, and says what the user can do next.

import { ACTIONS } from "./actions.js";
import { $, element, setText } from "./dom.js";
import { selectedRow, selectedTrack, store, titleOf, watch } from "./store.js";
import { notify } from "./widgets.js";

const SAME_KEYS = { " ": "Space", Backspace: "Delete", "=": "+" };
const KEY_NAMES = { ArrowRight: "→", ArrowLeft: "←", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };
const buttons = new Map([...document.querySelectorAll("[data-action]")].map((button) => [button.dataset.action, button]));
let clicked;

const isShown = ({ shown }) => !shown || (Boolean(store.view) && shown());
const isWatching = () => store.state?.editor === "other";
const isEnabled = (action) => Boolean(store.view) && isShown(action) && !(action.edits && isWatching()) && (action.enabled?.() ?? true);
const keyName = (key) => key.replace(/Arrow\w+|Escape/, (name) => KEY_NAMES[name]);

function hint() {
  const { mode, draft, view } = store, track = selectedTrack();
  if (mode) {
    return {
      picking: "Finding the object…",
      merge: `Choose the track that is the same object as track ${mode.track}.`,
      absent: `Absent from frame ${mode.frame}. Go to the other end.`,
      line: "Drag a line, or click its two ends.",
      zone: "Click the zone's corners in their order.",
    }[mode.kind];
  }
  if (draft) return "Drag it to adjust it.";
  if (track) return selectedRow()?.box ? titleOf(track) : `${titleOf(track)}: draw its box here`;
  return view ? "Click a subject or drag a box around it, to follow it. Click a box to correct it." : "";
}

function draw() {
  for (const [name, button] of buttons) {
    Object.assign(button, { hidden: !isShown(ACTIONS[name]), disabled: !isEnabled(ACTIONS[name]) });
  }
  setText($("hint"), hint());
  setText(buttons.get("continueTrack"), `Continue track ${store.selected}`);
  buttons.get("check").setAttribute("aria-pressed", Boolean(selectedTrack()?.checked));
  setText(buttons.get("check"), selectedTrack()?.checked ? "✓ Checked" : "Mark checked");
  for (const op of ["undo", "redo"]) buttons.get(op).title = `${store.state?.[op] ?? ACTIONS[op].help} (${ACTIONS[op].key})`;
  $("new-label").hidden = $("give-up").hidden = !store.draft;
  $("watching").hidden = !isWatching();
}

function keyOf({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  const name = SAME_KEYS[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  // Some keyboards need Shift or AltGr for a symbol or a digit.
  if (/^[^A-Z]$/.test(name)) return (ctrlKey || metaKey) && !altKey ? "" : name;
  return altKey ? "" : `${ctrlKey || metaKey ? "Ctrl+" : ""}${shiftKey ? "Shift+" : ""}${name}`;
}

addEventListener("keydown", (event) => {
  const { target, key } = event;
  if ($("help").open || !store.view) return;
  if (target.matches("select, input:not([type=checkbox])")) {
    if (target.matches("select") || target.form || !["Enter", "Escape"].includes(key)) return;
    target.blur();
    if (target !== $("new-label")) return;
  } else if (target.matches("button, summary, a, input") && ["Enter", " "].includes(key)) {
    return;
  }
  const action = Object.values(ACTIONS).find((one) => one.key === keyOf(event) && isShown(one));
  if (!action) return;
  event.preventDefault();
  if (action.edits && event.repeat) return;
  notify("");
  if (isEnabled(action)) action.run();
});

// What the mouse or a finger has used gives the keys back to the page.
addEventListener("click", ({ target, detail }) => detail && target.closest("button, summary, [type=checkbox]")?.blur());
addEventListener("change", ({ target }) => target.matches("select") && target.pressed && target.blur());
addEventListener("keydown", ({ target }) => (target.pressed = false));
addEventListener("pointerdown", ({ target }) => {
  target.pressed = true;
  notify("");
  if (target.matches("canvas")) document.activeElement.blur();
}, { capture: true });

for (const [name, button] of buttons) {
  const { run, help, key } = ACTIONS[name];
  button.onclick = ({ detail }) => {
    // The bar's buttons change under the pointer, and the second half of a double click on Follow must not delete.
    if (detail > 1 && clicked?.hidden) return;
    clicked = button;
    run();
  };
  if (help) button.title = `${help} (${keyName(key)})`;
}
for (const { key, help } of Object.values(ACTIONS).filter((action) => action.help)) {
  $("keys").append(element("div", {}, element("dt", {}, element("kbd", {}, keyName(key))), element("dd", {}, help)));
}
watch(["state", "project", "view", "selected", "draft", "mode", "unsaved"], draw);
draw();
