// The Count panel: each line and zone with its counts, which follow every edit.

import { call, coalesced } from "./api.js";
import { $, element, setText } from "./dom.js";
import { choose, edit } from "./editing.js";
import { seek } from "./player.js";
import { classOf, store, watch } from "./store.js";
import { clock, commandBlock, keep, rebuild } from "./widgets.js";

const DIRECTIONS = { line: { left_to_right: "L → R", right_to_left: "R → L" }, zone: { in: "in", out: "out" } };
let counted = { counts: [], crossings: [] }, countedFor;

const load = coalesced(async () => {
  const { version } = store.project, detector = $("detector").value;
  if (store.tab !== "count" || !version || countedFor === version + detector) return;
  counted = { ...(await call("counts", { detector })), version };
  countedFor = version + detector;
  draw();
});

function changeRegion(name, replace) {
  const regions = store.project.regions.flatMap((region) => (region.name === name ? replace(region) : region));
  return edit({ op: "regions", regions });
}

function createCard({ name }) {
  const input = element("input", { value: name, ariaLabel: "Name", maxLength: store.footage.max_name });
  input.onchange = () => changeRegion(name, (region) => ({ ...region, name: input.value })).finally(() => (input.value = name));
  const remove = element("button", { className: "fit", textContent: "Remove", onclick: () => changeRegion(name, () => []) });
  const crossings = element("details", {}, element("summary", {}, "Crossings"), element("div", { className: "crossings" }));
  return element("div", { className: "card" }, element("div", { className: "row" }, input, remove), element("table"), crossings);
}

function refreshCard(card, { kind, name }) {
  const directions = DIRECTIONS[kind], counts = counted.counts.filter(([region]) => region === name);
  const row = (tag, cells) => element("tr", {}, ...cells.map((text) => element(tag, {}, `${text}`)));
  rebuild(card.querySelector("table"), counts, () => [
    row("th", ["", ...Object.values(directions)]),
    ...[...new Set(counts.map(([, label]) => label))].map((label) => row("td", [classOf(label), ...counts.filter((one) => one[1] === label).map((one) => one[3])])),
  ]);
  const crossings = counted.crossings.filter((crossing) => crossing.name === name);
  rebuild(card.querySelector(".crossings"), crossings, () => crossings.map(({ id, frame, time, direction }) => {
    const onclick = () => Promise.all([choose(id), seek(frame)]);
    return element("button", { onclick }, `${clock(time)} ID ${id} ${directions[direction]}`);
  }));
}

function draw() {
  const { regions, fixed_camera, version } = store.project;
  if (!version) return;
  if (!store.unsaved) $("fixed").checked = fixed_camera;
  const moving = store.state.camera_measured ? "Lines and zones stay on the ground as the camera moves." : "Until the camera's motion is measured, lines and zones stay in the image.";
  setText($("count-note"), !regions.length ? "Draw on any frame. A track counts when its box's centre crosses." : fixed_camera ? "Lines and zones stay in the image." : moving);
  $("regions").setAttribute("aria-busy", counted.version !== version);
  keep($("regions"), regions.map((region) => ({ ...region, id: region.name })), createCard, refreshCard);
  rebuild($("count-command"), counted.command, () => (counted.command ? [commandBlock("As a command, without your corrections", counted.command)] : []));
  load();
}

$("fixed").onchange = () => edit({ op: "fixed_camera", fixed: $("fixed").checked });
watch(["project", "tab", "unsaved"], draw);
