// Picking a subject: a press holds the frame, a tap or a drag selects a box on it, and only Follow starts a flight.

import { boxBetween, boxNear } from "./boxes.js";

const TAP_REACH_PX = 24, MIN_SIDE = 4;
const HOLD_MS = 25_000; // the server keeps a held frame for 30 s

export class Picker {
  /** The frame that is held, as `{ bitmap, state }`. */
  held;
  /** The box and its frame's time, as `start` takes them. */
  selection;
  /** The box of a drag in progress. */
  sketch;
  /** A tap that waits for a frame with detections, as `{ point, reach }`. */
  pendingTap;
  #page;
  #timer;

  /** `page` has `request(message)`, `notify(text)` and `render()`. */
  constructor(page) {
    this.#page = page;
  }

  /** A new touch replaces a tap that still waits. */
  press(frame) {
    this.pendingTap = undefined;
    if (!this.held) this.#hold(frame);
    this.#page.render();
  }

  /** `scale` is the viewport's, and `latest` the newest frame. */
  tap(point, scale, latest) {
    if (!this.held) return;
    this.pendingTap = { point, reach: TAP_REACH_PX / scale };
    this.selection = undefined;
    this.resolveTap(latest);
    this.#page.render();
  }

  /**
   * Call it with each new frame. The detector rests during a flight, so the frame that was held just after
   * one may lack detections. A tap then applies to the `latest` frame that has them, which is held instead.
   */
  resolveTap(latest) {
    if (!this.pendingTap) return;
    if (this.held.state.detected_at === null) {
      if (latest.state.detected_at === null) return;
      this.#hold(latest);
    }
    // Detections belong to a frame of their own, up to 0.2 s before the one shown.
    const { detections, detected_at: time } = this.held.state, { point, reach } = this.pendingTap;
    const box = boxNear(detections.map((detection) => detection.box), point, reach);
    this.#select(box && { box, time }, "Nothing is detected there. Zoom in, and drag a box around the subject.");
  }

  drag(from, to) {
    this.sketch = this.held && boxBetween(from, to, this.held.state.size);
    this.#page.render();
  }

  drop(from, to) {
    if (!this.held) return;
    const { size, time } = this.held.state, box = boxBetween(from, to, size);
    this.#select(Math.min(box[2], box[3]) >= MIN_SIDE && { box, time }, "That box is too thin. Drag from corner to corner.");
  }

  abort() {
    this.sketch = undefined;
    this.#page.render();
  }

  async follow() {
    if (!this.selection) return;
    const held = this.held, reply = await this.#page.request({ type: "start", ...this.selection });
    if (reply.type === "done" && held === this.held) this.release();
  }

  release(why) {
    if (!this.held) return;
    clearTimeout(this.#timer);
    this.held = this.selection = this.sketch = this.pendingTap = undefined;
    this.#page.request({ type: "hold", time: null });
    if (why) this.#page.notify(why);
    this.#page.render();
  }

  #hold(frame) {
    this.held = frame;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.release("The frame was held too long. Pick again."), HOLD_MS);
    this.#page.request({ type: "hold", time: frame.state.time });
  }

  #select(selection, miss) {
    this.selection = selection || undefined;
    this.sketch = this.pendingTap = undefined;
    this.#page.notify(selection ? "" : miss);
    this.#page.render();
  }
}
