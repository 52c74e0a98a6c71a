// Seeking and playback. The server decodes, and each image comes with its own boxes, so they cannot drift apart.

import { call, coalesced } from "./api.js";
import { $ } from "./dom.js";
import { store, update } from "./store.js";
import { clamp } from "./viewport.js";

const MAX_LAG_S = 0.25, MAX_WIDTH = 8192;
let neededWidth = () => MAX_WIDTH, playback = 0;

/** `width()` is the width in screen pixels at which the frame is drawn. */
export function setNeededWidth(width) {
  neededWidth = () => clamp(Math.ceil(width()), 16, MAX_WIDTH);
}

async function fetchFrame(fields, width) {
  const { version } = store.project, { image, ...view } = await call("frame", { ...fields, width });
  return { ...view, version, width, bitmap: await createImageBitmap(image) };
}

function show(view, changes = {}) {
  const old = store.view;
  update({ view, draft: store.draft?.frame === view.frame ? store.draft : null, ...changes });
  if (old && old.bitmap !== view.bitmap) old.bitmap.close();
}

/** Brings the still image up to date with the wanted frame, the zoom and the tracks. */
export const refreshView = coalesced(async () => {
  const { view, wanted, playing, project: { version } } = store;
  if (playing || !version) return;
  const isSharp = view && (view.width >= neededWidth() || view.bitmap.width >= store.footage.size[0]);
  if (view?.frame !== wanted || !isSharp) {
    const fetched = await fetchFrame({ frame: wanted }, neededWidth());
    // While scrubbing, frames on the way are shown. One that a press has called off is not.
    if (!store.playing && (store.wanted === wanted || store.wanted !== store.view?.frame)) show(fetched);
  } else if (view.version !== version) {
    const overlay = await call("overlay", { frame: wanted });
    if (store.view === view) show({ ...view, ...overlay, version });
  }
});

export function seek(frame) {
  playback++;
  update({ playing: false, wanted: clamp(Math.round(frame), 1, store.footage.count) });
  return refreshView();
}

/** Stays on the frame that is shown. */
export const hold = () => seek(store.view.frame);

export async function play() {
  const { count } = store.footage, mine = ++playback;
  let next = store.wanted < count ? store.wanted : 1, time, shownAt;
  update({ playing: true });
  try {
    while (next <= count) {
      const speed = Number($("speed").value);
      const late = Math.min((performance.now() - shownAt) / 1000, MAX_LAG_S);
      const view = await fetchFrame({ frame: next, not_before: time === undefined ? 0 : time + speed * late }, Math.ceil(neededWidth() / 1.5) + 16);
      const due = shownAt + (1000 * (view.time - time)) / speed || performance.now();
      await new Promise((resolve) => setTimeout(resolve, due - performance.now()));
      if (playback !== mine) return view.bitmap.close();
      [time, shownAt, next] = [view.time, Math.max(due, performance.now() - 1000 * MAX_LAG_S), view.frame + 1];
      show(view, { wanted: view.frame });
    }
  } finally {
    if (playback === mine) hold();
  }
}
