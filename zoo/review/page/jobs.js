// The foot of the panel: the server's warnings, its active jobs, and how the latest one ended.

import { call } from "./api.js";
import { $, element, setText } from "./dom.js";
import { isActive, store, watch } from "./store.js";
import { commandBlock, keep, rebuild } from "./widgets.js";

const HEADLINES = [
  ["appearance alone", "The default detector for clicks and following could not be downloaded. They go on without it, less reliably."],
  ["by colour alone", "The appearance model could not be downloaded, so subjects are told apart by colour alone."],
  ["with the old boxes", "The footage was not found, so this is the result's own video, with the old boxes drawn into it."],
];
const dismissed = new Set();
// A restarted server numbers its jobs anew.
let latest;
const ended = new Set(), keyOf = (job) => `${store.state.instance} ${job.id}`;

function createRow() {
  const head = element("div", { className: "row" }, element("p"), element("button", { className: "fit" }));
  return element("div", { className: "job" }, head, element("progress"), element("div"));
}

function describe({ title, status, fraction, message, ap50 }) {
  if (status === "running") return `${title}: ${Math.floor(100 * fraction)}%${typeof ap50 === "number" ? `, AP50 ${ap50.toFixed(2)}` : ""}`;
  return { waiting: `${title}: waiting`, cancelled: `${title}: cancelled`, failed: `${title} failed: ${message}`, done: message }[status];
}

function refreshRow(row, { job }) {
  const [{ children: [text, button] }, bar, extras] = row.children, active = isActive(job);
  Object.assign(row.dataset, { kind: job.kind, status: job.status });
  setText(text, describe(job));
  setText(button, active ? "Cancel" : "Close");
  button.onclick = () => (active ? call("cancel", { job: job.id }) : draw(dismissed.add(keyOf(job))));
  Object.assign(bar, { value: job.fraction, hidden: !active });
  rebuild(extras, [job.command, job.address], () => [
    ...(job.command ? [commandBlock(job.kind === "follow" ? "As a command, which follows forward" : "As a command", job.command)] : []),
    ...(job.address ? [element("a", { href: job.address, download: job.name }, "Save it again")] : []),
  ]);
}

function draw() {
  const { jobs, notices } = store.state;
  const fresh = jobs.filter((job) => !isActive(job) && !ended.has(keyOf(job)));
  for (const job of fresh) ended.add(keyOf(job));
  const worthShowing = fresh.findLast((job) => job.message || job.status === "cancelled");
  if (worthShowing) latest = keyOf(worthShowing);
  const shown = jobs.filter((job) => isActive(job) || (!dismissed.has(keyOf(job)) && (keyOf(job) === latest || job.status === "failed")));
  keep($("jobs"), shown.map((job) => ({ id: keyOf(job), job })), createRow, refreshRow);
  keep($("warnings"), notices.filter((text) => !dismissed.has(text)).map((text) => ({ id: text })), createWarning, () => {});
}

/** A headline, which opens to the server's own words. */
function createWarning({ id: text }) {
  const headline = HEADLINES.find(([sign]) => text.includes(sign))?.[1] ?? `Warning: ${text.replace(/^\S*: /, "").slice(0, 90)}…`;
  const details = element("details", {}, element("summary", {}, headline), element("p", { className: "note" }, text));
  const close = element("button", { className: "fit", textContent: "Close", onclick: () => draw(dismissed.add(text)) });
  return element("div", { className: "row" }, details, close);
}

watch(["state"], draw);
