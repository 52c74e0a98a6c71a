// Everything that a button or a key does. An action's button is hidden unless it is `shown`, and greyed unless `enabled`.

import { call } from "./api.js";
import { $ } from "./dom.js";
import { addRegion, choose, edit, follow } from "./editing.js";
import { hold, play, seek } from "./player.js";
import { viewport } from "./stage.js";
import { activeJob, selectedRow, selectedTrack, store, update } from "./store.js";
import { zoomTimeline } from "./timeline.js";
import { notify } from "./widgets.js";

const here = () => store.view.frame;
const hasDraft = () => Boolean(store.draft);
const onTrack = () => Boolean(selectedTrack()) && !store.draft && !store.mode;
const inMode = (kind) => () => store.mode?.kind === kind;
const hasBox = () => Boolean(selectedRow()?.box);
const startRegion = (kind) => () => (hold(), update({ mode: { kind, points: [] }, draft: null }));

async function followNew() {
  const { draft } = store;
  update({ draft: null, selected: null });
  const { track } = await edit({ op: "add", label: $("new-label").value, ...draft });
  if (!store.draft && !store.mode && store.selected === null) update({ selected: track });
  await follow(track, draft.frame, "both");
}

async function continueTrack() {
  const { draft, selected } = store;
  update({ draft: null });
  await edit({ op: "move", track: selected, ...draft });
  await follow(selected, draft.frame, "forward");
}

function markAbsent(first, last) {
  const { track } = store.mode;
  update({ mode: null });
  return edit({ op: "absent", track, first, last });
}

async function split() {
  const before = store.selected, frame = here(), { track } = await edit({ op: "split", track: before, frame });
  if (store.selected === before) update({ selected: track });
  notify(`From frame ${frame} on, track ${before} is now track ${track}`);
}

async function goToDoubt(backward) {
  const { doubt } = await call("doubt", { frame: store.wanted, track: store.selected ?? -1, backward });
  if (!doubt) return notify("Nothing is in doubt");
  update({ selected: doubt.track, draft: null, mode: null });
  await seek(doubt.frame);
  notify(`Track ${doubt.track} ${doubt.reason}`);
}

function chooseNeighbour(step) {
  const ids = [...store.project.tracks.keys()], place = ids.indexOf(store.selected);
  return choose(ids.at(place < 0 ? Math.min(step, 0) : (place + step) % ids.length), { jump: true });
}

const history = (op, done) => async () => notify(`${done}: ${(await edit({ op })).description}`);
const removal = (rejected) => () => edit({ op: "delete", tracks: [store.selected], rejected });
const cancel = () => update(store.mode || store.draft ? { mode: null, draft: null } : { selected: null });

/** Of several actions with one key, the first that is shown runs. One that `edits` is for the editing tab. */
export const ACTIONS = {
  play: { key: "Space", help: "Play or pause", run: () => (store.playing ? hold() : play()) },
  step: { key: "ArrowRight", help: "Next frame", run: () => seek(store.wanted + 1) },
  stepBack: { key: "ArrowLeft", help: "Previous frame", run: () => seek(store.wanted - 1) },
  skip: { key: "Shift+ArrowRight", help: "Ten frames on", run: () => seek(store.wanted + 10) },
  skipBack: { key: "Shift+ArrowLeft", help: "Ten frames back", run: () => seek(store.wanted - 10) },
  first: { key: "Home", help: "First frame of the track or clip", run: () => seek(selectedTrack()?.first ?? 1) },
  last: { key: "End", help: "Last frame of the track or clip", run: () => seek(selectedTrack()?.last ?? store.footage.count) },
  nextTrack: { key: "ArrowDown", help: "Next track", shown: () => !store.mode, run: () => chooseNeighbour(1) },
  previousTrack: { key: "ArrowUp", help: "Previous track", shown: () => !store.mode, run: () => chooseNeighbour(-1) },
  nextDoubt: { key: "N", help: "Next doubtful place", run: () => goToDoubt(false) },
  previousDoubt: { key: "Shift+N", help: "Previous doubtful place", run: () => goToDoubt(true) },
  zoomIn: { key: "+", help: "Zoom in", run: () => viewport.transform(1.5) },
  zoomOut: { key: "-", help: "Zoom out", run: () => viewport.transform(1 / 1.5) },
  zoomFit: { key: "0", help: "Fit the image", run: () => viewport.transform(1 / viewport.zoom) },
  timelineIn: { key: "]", help: "Zoom the timeline in", run: () => zoomTimeline(2) },
  timelineOut: { key: "[", help: "Zoom the timeline out", run: () => zoomTimeline(0.5) },

  followNew: { key: "Enter", help: "Follow a new box both ways", edits: true, shown: hasDraft, run: followNew },
  continueTrack: { key: "Shift+Enter", help: "Give a new box to the selected track", edits: true, shown: () => hasDraft() && Boolean(selectedTrack()), run: continueTrack },
  followForward: { key: "Enter", help: "Track on from this frame", edits: true, shown: onTrack, enabled: hasBox, run: () => follow(store.selected, here(), "forward") },
  followBackward: { key: "Shift+Enter", help: "Track back from this frame", edits: true, shown: onTrack, enabled: hasBox, run: () => follow(store.selected, here(), "backward") },
  absent: { key: "A", help: "Start or end an absence", edits: true, shown: onTrack, run: () => update({ mode: { kind: "absent", track: store.selected, frame: here() } }) },
  absentToHere: { key: "A", edits: true, shown: inMode("absent"), run: () => markAbsent(store.mode.frame, store.wanted) },
  absentToEnd: { edits: true, shown: inMode("absent"), run: () => markAbsent(store.mode.frame, store.footage.count) },
  absentFromStart: { edits: true, shown: inMode("absent"), run: () => markAbsent(1, Math.max(store.mode.frame, store.wanted)) },
  split: { key: "S", help: "Split the track at this frame", edits: true, shown: onTrack, enabled: () => selectedTrack().first < here() && here() <= selectedTrack().last, run: split },
  merge: { key: "M", help: "Merge with another track", edits: true, shown: onTrack, enabled: () => store.project.tracks.size > 1, run: () => update({ mode: { kind: "merge", track: store.selected } }) },
  check: { key: "C", help: "Mark the track checked, or unchecked", edits: true, enabled: () => Boolean(selectedTrack()), run: () => edit({ op: "check", tracks: [store.selected], checked: !selectedTrack().checked }) },
  rename: { key: "R", help: "Rename the track", edits: true, shown: onTrack, run: () => (update({ tab: "tracks" }), $("track-name").select()) },
  remove: { key: "Delete", help: "Delete the track", edits: true, shown: onTrack, run: removal(false) },
  reject: { key: "Shift+Delete", help: "Delete it, and teach it as background", edits: true, shown: onTrack, run: removal(true) },
  line: { key: "L", help: "Draw a counting line", edits: true, run: startRegion("line") },
  zone: { key: "Z", help: "Draw a counting zone", edits: true, run: startRegion("zone") },
  closeZone: { key: "Enter", edits: true, shown: inMode("zone"), enabled: () => store.mode.points.length >= 3, run: () => addRegion("zone", store.mode.points, here()) },
  cancel: { key: "Escape", help: "Cancel, or deselect", shown: () => Boolean(store.mode || store.draft), run: cancel },
  deselect: { key: "Escape", run: cancel },
  undo: { key: "Ctrl+Z", help: "Undo", edits: true, enabled: () => Boolean(store.state.undo || store.unsaved), run: history("undo", "Undone") },
  redo: { key: "Ctrl+Shift+Z", help: "Redo", edits: true, enabled: () => Boolean(store.state.redo), run: history("redo", "Redone") },
  help: { key: "?", help: "These keys", run: () => $("help").showModal() },

  takeOver: { run: () => call("take_over") },
  trackAll: { edits: true, enabled: () => !activeJob("track"), run: () => call("track", { detector: $("detector").value }) },
  measureCamera: {
    shown: () => store.project.regions.length > 0 && !store.project.fixed_camera && !store.state.camera_measured && !activeJob("camera") && !store.unsaved,
    run: () => call("measure"),
  },
  measurePoses: { shown: () => !store.state.has_poses && !activeJob("poses"), run: () => call("measure") },
  teach: {
    edits: true,
    enabled: () => !activeJob("teach") && [...store.project.tracks.values()].some(({ checked }) => checked),
    run: () => call("teach", { detector: $("teach-start").value, minutes: Number($("minutes").value) }),
  },
};
