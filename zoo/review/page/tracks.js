// The Tracks panel: the selected track's names, and a list that holds only the rows in view.

import { call, coalesced, Refusal } from "./api.js";
import { $, element, setText } from "./dom.js";
import { choose, edit } from "./editing.js";
import { classOf, colourOf, selectedRow, selectedTrack, store, titleOf, watch } from "./store.js";
import { clamp } from "./viewport.js";
import { keep, rebuild } from "./widgets.js";

const ROW_PX = 52, FILTER_FROM = 12, MAX_CROPS = 300;
const view = $("list-view"), list = $("list"), crops = new Map();

function matching() {
  const wanted = $("filter").value.trim().toLowerCase();
  return [...store.project.tracks.values()].filter(({ id, label, name }) => `${id} ${label} ${name}`.toLowerCase().includes(wanted));
}

function createRow({ id }) {
  const texts = element("div", {}, element("p"), element("p", { className: "note" }));
  const row = element("button", { className: "track" }, element("canvas", { width: 96, height: 96 }), texts, element("span"));
  row.dataset.id = id;
  row.style.setProperty("--colour", colourOf(id));
  row.onclick = () => choose(id, { jump: true });
  return row;
}

function refreshRow(row, track) {
  const [, { children: [title, note] }, mark] = row.children;
  row.style.top = `${track.place * ROW_PX}px`;
  row.setAttribute("aria-current", track.id === store.selected);
  row.wantedCrop = track.view && JSON.stringify(track.view);
  setText(title, titleOf(track));
  setText(note, `${track.name ? `${classOf(track.label)}, ` : ""}frames ${track.first}–${track.last}`);
  setText(mark, track.checked ? "✓" : `${track.doubts || ""}`);
  Object.assign(mark, { className: track.checked ? "checked" : "badge", title: track.checked ? "Checked" : "Doubtful places" });
}

const loadCrops = coalesced(async () => {
  const row = [...list.children].find(({ wantedCrop, dataset }) => wantedCrop && wantedCrop !== dataset.crop);
  if (!row) return;
  const key = row.wantedCrop;
  try {
    if (!crops.has(key)) crops.set(key, (await call("crop", JSON.parse(key))).image);
    row.firstChild.getContext("2d").drawImage(await createImageBitmap(crops.get(key)), 0, 0);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error; // a box outside the image has no crop
  }
  if (crops.size > MAX_CROPS) crops.delete(crops.keys().next().value);
  row.dataset.crop = key;
  loadCrops();
});

function drawList() {
  const { size } = store.project.tracks;
  $("filter").hidden = size < FILTER_FROM && !$("filter").value;
  $("no-tracks").hidden = size > 0;
  const tracks = matching(), top = Math.floor(view.scrollTop / ROW_PX);
  list.style.height = `${tracks.length * ROW_PX}px`;
  const shown = tracks.slice(top, top + Math.ceil(view.clientHeight / ROW_PX) + 1);
  keep(list, shown.map((track, row) => ({ ...track, place: top + row })), createRow, refreshRow);
  loadCrops();
}

function drawInspector() {
  const track = selectedTrack(), row = selectedRow();
  setText($("track-id"), `ID ${track?.id ?? ""}`);
  for (const key of ["label", "name"]) {
    const input = $(`track-${key}`);
    // What is being typed stays, and belongs to the track that it was begun on.
    if (document.activeElement !== input) Object.assign(input, { value: track?.[key] ?? "", track: track?.id, disabled: !track });
  }
  const source = row?.by_person ? "Set by a person" : `By a model: ${row?.state}, ${row?.score.toFixed(2)}`;
  setText($("track-facts"), !track ? "No track is selected" : !row ? "Not in this frame" : row.box ? source : `Here it is ${row.state}`);
}

for (const key of ["label", "name"]) {
  const input = $(`track-${key}`);
  input.onchange = () => edit({ op: "rename", track: input.track, [key]: input.value }).finally(drawInspector);
  input.onblur = () => store.unsaved || drawInspector();
}
view.onscroll = $("filter").oninput = drawList;
new ResizeObserver(drawList).observe(view);

watch(["project", "selected", "view"], drawInspector);
watch(["project", "selected"], drawList);
watch(["selected"], () => {
  const y = matching().findIndex(({ id }) => id === store.selected) * ROW_PX;
  if (y >= 0) view.scrollTop = clamp(view.scrollTop, y + ROW_PX - view.clientHeight, y);
});
watch(["project"], () => {
  const labels = [...new Set([...store.project.tracks.values()].map(({ label }) => label))].sort();
  rebuild($("labels"), labels, () => labels.map((label) => new Option(label)));
});
