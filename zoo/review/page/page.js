// Starts the page, and draws its header, its transport and its tabs.

import { call, connection, isUp, Refusal } from "./api.js";
import "./controls.js";
import "./counts.js";
import { $, setText } from "./dom.js";
import { refreshProject } from "./editing.js";
import "./jobs.js";
import "./map.js";
import { seek } from "./player.js";
import { store, update, watch } from "./store.js";
import "./teach.js";
import "./tracks.js";
import { clock, notify } from "./widgets.js";

const LINK_PROBLEMS = {
  closed: "The server does not answer. Every saved edit is safe, and this page continues when it is back.",
  full: "Too many tabs are open on this review. Close one.",
  "wrong-token": "That token is wrong.",
};
const tabs = [...document.querySelectorAll("[role=tab]")];
let started, refreshedFor;

async function start() {
  const footage = await call("footage");
  setText($("title"), footage.name);
  document.title = `${footage.name} – aerozoo review`;
  for (const id of ["new-label", "track-label", "track-name"]) $(id).maxLength = footage.max_name;
  tabs.find(({ dataset }) => dataset.tab === "map").hidden = !footage.has_telemetry;
  update({ footage, wanted: Math.min(Number(sessionStorage.getItem(store.state.folder) ?? 1), footage.count) });
}

watch(["state"], () => {
  const { instance, version } = store.state;
  if (refreshedFor !== instance + version) (started ??= start()).then(refreshProject);
  refreshedFor = instance + version;
});

function drawStatus() {
  const { link, unsaved, view, wanted, playing, project, state } = store;
  setText($("saved"), unsaved ? (isUp() ? "Saving…" : "Not saved yet") : isUp() ? "All edits saved" : "Not connected");
  Object.assign($("link"), { hidden: !(link in LINK_PROBLEMS), textContent: LINK_PROBLEMS[link] ?? "" });
  $("login").hidden = !["login", "wrong-token"].includes(link);
  const isCurrent = view?.frame === wanted && view.version === project.version && project.version.startsWith(`${state.version}/`);
  Object.assign(document.body.dataset, { playing, frame: view?.frame ?? "", selected: store.selected ?? "" });
  document.body.ariaBusy = !isCurrent || unsaved > 0;
}

function drawTabs() {
  for (const tab of tabs) {
    tab.ariaSelected = tab.dataset.tab === store.tab;
    $(tab.dataset.tab).hidden = tab.dataset.tab !== store.tab;
  }
}

watch(["link", "unsaved", "view", "wanted", "playing", "project", "state", "selected"], drawStatus);
watch(["tab"], drawTabs);
watch(["view"], () => {
  const { view, footage, state } = store;
  if (document.activeElement !== $("frame")) $("frame").value = view.frame;
  setText($("position"), `/ ${footage.count}    ${clock(view.time)}`);
  sessionStorage.setItem(state.folder, view.frame);
});
watch(["project"], () => setText($("doubts"), `${[...store.project.tracks.values()].reduce((sum, { doubts }) => sum + doubts, 0) || ""}`));

for (const tab of tabs) tab.onclick = () => update({ tab: tab.dataset.tab });
$("frame").onfocus = () => $("frame").select();
$("frame").onblur = () => ($("frame").value = store.wanted);
$("frame").onchange = () => store.view && seek(Number($("frame").value) || store.wanted);
$("login").onsubmit = (event) => {
  event.preventDefault();
  connection.login($("token").value.trim());
};
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  notify(event.reason.message, { warning: true });
});
addEventListener("beforeunload", (event) => store.unsaved && event.preventDefault());
drawTabs();
connection.connect();
