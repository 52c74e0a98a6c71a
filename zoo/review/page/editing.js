// Edits go to the server one at a time, in order. Each is on its disk before the page shows it as saved.

import { call, coalesced } from "./api.js";
import { $ } from "./dom.js";
import { refreshView, seek } from "./player.js";
import { store, update } from "./store.js";
import { notify } from "./widgets.js";

const TAB = crypto.getRandomValues(new Uint32Array(2)).join("-");
let queue = Promise.resolve(), serial = 0;

export const refreshProject = coalesced(async () => {
  const { version } = store.state, reply = await call("tracks");
  const tracks = new Map(reply.tracks.map((track) => [track.id, track]));
  const project = { ...reply, tracks, version: `${version}/${reply.revision}` };
  update({ project, selected: tracks.has(store.selected) ? store.selected : null });
  await refreshView();
});

function inTurn(work) {
  const done = queue.then(work);
  queue = done.catch(() => {});
  return done;
}

/** Resolves to the server's reply, once the page shows the edit. */
export function edit(change) {
  const request = { edit: change, tab: TAB, serial: ++serial, revision: store.project.revision };
  update({ unsaved: store.unsaved + 1 });
  return inTurn(async () => {
    try {
      return await call("edit", request);
    } finally {
      await refreshProject().finally(() => update({ unsaved: store.unsaved - 1 }));
    }
  });
}

/** Starts after the edits that were made before it. */
export function follow(track, frame, direction) {
  const settings = { detector: $("detector").value, give_up: Number($("give-up").value) };
  return inTurn(() => call("follow", { track, frame, direction, ...settings }));
}

/** Selects a track, or completes a merge with it. With `jump`, it goes to a frame that the track is in. */
export async function choose(id, { jump = false } = {}) {
  const { mode, project: { tracks }, wanted } = store, track = tracks.get(id);
  if (!track) return;
  if (mode?.kind === "merge" && mode.track !== id && tracks.has(mode.track)) {
    const [kept, other] = [tracks.get(mode.track), track].sort((a, b) => a.first - b.first);
    update({ mode: null, selected: kept.id });
    await edit({ op: "merge", track: kept.id, other: other.id });
    return notify(`Track ${other.id} is now part of track ${kept.id}`);
  }
  update({ selected: id, draft: null, mode: mode?.track === id ? mode : null });
  if (jump && (wanted < track.first || wanted > track.last)) await seek(track.first);
}

export function addRegion(kind, points, frame) {
  const { regions } = store.project;
  let number = 1;
  while (regions.some(({ name }) => name === `${kind}${number}`)) number++;
  update({ mode: null, tab: "count" });
  return edit({ op: "regions", regions: [...regions, { kind, name: `${kind}${number}`, points, frame }] });
}
