// Small parts that several panels use.

import { $, element, sentence } from "./dom.js";

const NOTICE_MS = 5000;
let timer;

/** Shows a sentence over the image. A warning stays until the next notice or click. */
export function notify(text, { warning = false } = {}) {
  clearTimeout(timer);
  Object.assign($("notice"), { textContent: text && sentence(text), hidden: !text });
  $("notice").classList.toggle("warning", warning);
  if (!warning) timer = setTimeout(() => ($("notice").hidden = true), NOTICE_MS);
}

export function commandBlock(title, command) {
  const copy = element("button", { textContent: "Copy", hidden: !navigator.clipboard });
  copy.onclick = () => navigator.clipboard.writeText(command).then(() => notify("Copied"), () => notify("Select the command to copy it"));
  return element("details", {}, element("summary", {}, title), element("code", {}, command), copy);
}

/** Rebuilds an element only when `data` has changed, so that focus, open details and a press in progress survive. */
export function rebuild(parent, data, build) {
  const text = JSON.stringify(data);
  if (parent.builtFrom !== text) parent.replaceChildren(...build());
  parent.builtFrom = text;
}

/** Keeps one child of `parent` for each of `items`, by its `id`. */
export function keep(parent, items, create, refresh) {
  const wanted = new Set(items.map(({ id }) => id));
  for (const child of [...parent.children]) if (!wanted.has(child.key)) child.remove();
  items.forEach((item, place) => {
    const child = [...parent.children].find(({ key }) => key === item.id) ?? Object.assign(create(item), { key: item.id });
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place] ?? null);
    refresh(child, item);
  });
}

export function setOptions(select, names, text = (name) => name) {
  const chosen = select.value;
  rebuild(select, names, () => names.map((name) => new Option(text(name), name, false, name === chosen)));
}

/** Sizes and clears a canvas, and returns its context in CSS pixels. */
export function cleared(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return Object.assign(context, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
}

export function clock(seconds) {
  const hundredths = Math.round(100 * seconds);
  return `${Math.floor(hundredths / 6000)}:${((hundredths % 6000) / 100).toFixed(2).padStart(5, "0")}`;
}

export const counted = (count, noun, plural = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
export const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
