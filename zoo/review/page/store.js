// What the page knows. Parts change it with `update`, and draw themselves from it.

export const store = {
  link: "connecting",
  /** The server's latest state, and its reply to `footage`. */
  state: null,
  footage: null,
  /** The reply to `tracks`, with the tracks by ID, and the state's version that it is at least as new as. */
  project: { tracks: new Map(), regions: [], revision: 0, version: null },
  /** The frame that is shown, with its image and its boxes. */
  view: null,
  /** The frame that was last asked for. */
  wanted: 1,
  playing: false,
  selected: null,
  /** A box that is no track's yet, and a track's box while it is dragged and saved. Each has its `frame`. */
  draft: null,
  moved: null,
  /** An action that waits for more input: `{ kind }` is merge, absent, line, zone or picking. */
  mode: null,
  unsaved: 0,
  tab: "tracks",
};

const listeners = [];

/** `draw` is called after each update of one of `keys`. */
export function watch(keys, draw) {
  listeners.push({ keys, draw });
}

export function update(changes) {
  const changed = Object.keys(changes).filter((key) => store[key] !== changes[key]);
  Object.assign(store, changes);
  for (const { keys, draw } of listeners) if (keys.some((key) => changed.includes(key))) draw();
}

export const selectedTrack = () => store.project.tracks.get(store.selected);
export const selectedRow = () => store.view?.boxes.find(({ id }) => id === store.selected);
export const activeJob = (kind) => store.state?.jobs.find((job) => job.kind === kind && isActive(job));
export const isActive = ({ status }) => status === "waiting" || status === "running";

/** The colour that the track has in a written video. */
export const colourOf = (id) => store.footage.colours.at((id - 1) % store.footage.colours.length);
export const classOf = (label) => (/^\d+$/.test(label) ? `class ${label}` : label);
export const titleOf = ({ id, label, name }) => `${id} · ${name || classOf(label)}`;
