// After a loss: the candidate's image beside the original subject's.

import { $ } from "./dom.js";

const REFRESH_MS = 400;

export class CandidateCard {
  /** The ID of the candidate whose image is shown, so that the pilot confirms only what they have seen. */
  id;
  #connection;
  #busy = false;

  constructor(connection) {
    this.#connection = connection;
  }

  /** Call it whenever the state has a candidate. */
  async refresh() {
    if (this.#busy) return;
    this.#busy = true;
    try {
      const reply = await this.#connection.request({ type: "crops" });
      if (reply.type !== "done") return;
      const [original, candidate] = await Promise.all([reply.original, reply.candidate].map(decode));
      paint($("original-crop"), original);
      paint($("candidate-crop"), candidate);
      this.id = reply.id;
    } finally {
      setTimeout(() => (this.#busy = false), REFRESH_MS);
    }
  }
}

function decode(base64) {
  return createImageBitmap(new Blob([Uint8Array.from(atob(base64), (character) => character.charCodeAt(0))]));
}

function paint(canvas, bitmap) {
  canvas.getContext("2d").drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
}
