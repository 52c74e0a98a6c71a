// Requests to the server. One that a lost connection leaves unanswered is sent again on the next.

import { Connection } from "./connection.js";
import { store, update } from "./store.js";

const PATIENCE_MS = 120_000;
const pending = new Map();
let lastId = 0, stateText, leaving = false;

export const connection = new Connection("aerozoo.review.v1", {
  status() {
    if (!isUp()) for (const request of pending.values()) request.sent = false;
    flush();
    update({ link: connection.status });
  },
  message: (message) => (message.type === "state" ? receiveState(message) : settle(message)),
  binary(buffer) {
    const end = 4 + new DataView(buffer).getUint32(0, true);
    const reply = JSON.parse(new TextDecoder().decode(buffer.slice(4, end)));
    reply.result.image = new Blob([buffer.slice(end)], { type: "image/jpeg" });
    settle(reply);
  },
});
connection.patience = PATIENCE_MS;

/** The server's refusal of a request, as opposed to a fault of the page. */
export class Refusal extends Error {}

export function call(type, fields = {}) {
  return new Promise((resolve, reject) => {
    pending.set(++lastId, { message: { ...fields, type, id: lastId }, resolve, reject });
    flush();
  });
}

/** Runs `work` once at a time. Calls that come meanwhile share one more run, and all wait for it. */
export function coalesced(work) {
  let running = Promise.resolve(), next;
  return () => {
    next ??= running.then(() => {
      next = undefined;
      return work();
    });
    running = next.catch(() => {});
    return next;
  };
}

export const isUp = () => ["open", "silent"].includes(connection.status);

function flush() {
  if (!isUp() || leaving) return;
  for (const request of pending.values()) request.sent ||= connection.send(request.message);
}

function receiveState(state) {
  // Another review may have taken the port, and this one's edits must not reach it.
  leaving ||= Boolean(store.state) && state.folder !== store.state.folder;
  if (leaving) return location.reload();
  const text = JSON.stringify(state);
  if (text !== stateText) update({ state });
  stateText = text;
}

function settle({ id, result, error }) {
  const request = pending.get(id);
  pending.delete(id);
  if (error === undefined) request?.resolve(result);
  else request?.reject(new Refusal(error));
}
