// A ruler to scrub on, and a lane for each track in the span of frames that is shown.

import { call, coalesced } from "./api.js";
import { $ } from "./dom.js";
import { choose } from "./editing.js";
import { seek } from "./player.js";
import { colourOf, store, titleOf, watch } from "./store.js";
import { clamp } from "./viewport.js";
import { cleared, themeColour } from "./widgets.js";

const GUTTER = 116, MARGIN = 12, MIN_SPAN = 20, MAX_LANES = 100, MAX_COLUMNS = 4096;
const [ruler, canvas, view] = ["ruler", "lanes", "lanes-view"].map($);
const COLOURS = Object.fromEntries(["good", "warning", "danger", "absent", "faint", "ink", "line", "quiet"].map((name) => [name, themeColour(name)]));
const STATE_COLOURS = { t: COLOURS.good, o: COLOURS.warning, l: COLOURS.danger, a: COLOURS.absent, p: "#fff" };
let first = 1, span, loaded = { lanes: {} }, loadedFor;

const laneHeight = () => ruler.clientHeight;
const width = () => Math.max(ruler.clientWidth - GUTTER - MARGIN, 1);
/** The left edge of a frame. */
const xOf = (frame) => GUTTER + ((frame - first) / span) * width();
const frameAt = (x) => first + Math.floor(((x - GUTTER) / width()) * span);
const listed = () => [...store.project.tracks.values()].filter((track) => track.id === store.selected || (track.first < first + span && track.last >= first));

function inView() {
  const top = Math.floor(view.scrollTop / laneHeight()), count = Math.min(Math.ceil(view.clientHeight / laneHeight()) + 1, MAX_LANES);
  return listed().slice(top, top + count).map((track, row) => ({ track, y: (top + row) * laneHeight() - view.scrollTop }));
}

const load = coalesced(async () => {
  const columns = clamp(Math.floor(width() / 2), 1, MAX_COLUMNS);
  const request = { first, last: first + span - 1, columns, tracks: inView().map(({ track }) => track.id) };
  const key = JSON.stringify([request, store.project.version]);
  if (key === loadedFor) return;
  loadedFor = key;
  loaded = await call("timeline", request);
  draw();
  canvas.dataset.lanes = Object.keys(loaded.lanes).length;
});

function setSpan(from, frames) {
  const { count } = store.footage;
  span = clamp(Math.round(frames), Math.min(MIN_SPAN, count), count);
  first = clamp(Math.round(from), 1, count - span + 1);
}

export function zoomTimeline(factor, about = store.wanted) {
  const share = (about - first) / span;
  setSpan(first, span / factor);
  setSpan(about - share * span, span);
  draw();
}

function draw() {
  if (!store.project.version) return;
  if (!span) setSpan(1, store.footage.count);
  $("lanes-height").style.height = `${listed().length * laneHeight()}px`;
  canvas.style.height = `${view.clientHeight}px`;
  const [top, context] = [ruler, canvas].map(cleared), playhead = xOf(store.wanted + 0.5);
  drawRuler(top, playhead);
  for (const { track, y } of inView()) drawLane(context, track, y, laneHeight());
  context.fillStyle = "#8ab4ff";
  if (playhead >= GUTTER) context.fillRect(playhead - 0.75, 0, 1.5, view.clientHeight);
  load();
}

function revealSelected() {
  const y = listed().findIndex(({ id }) => id === store.selected) * laneHeight();
  if (y >= 0) view.scrollTop = clamp(view.scrollTop, y + laneHeight() - view.clientHeight, y);
}

function drawRuler(context, playhead) {
  const height = laneHeight(), least = (70 * span) / width(), power = 10 ** Math.max(Math.floor(Math.log10(least)), 0);
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  context.fillStyle = COLOURS.quiet;
  context.fillRect(0, 0, ruler.clientWidth, height);
  context.fillStyle = COLOURS.faint;
  for (let frame = Math.ceil(first / step) * step; frame < first + span; frame += step) {
    context.fillRect(xOf(frame + 0.5), height - 6, 1, 6);
    const left = xOf(frame + 0.5) + 4;
    if (left + context.measureText(frame).width < ruler.clientWidth) context.fillText(frame, left, height / 2);
  }
  context.fillStyle = "#8ab4ff";
  if (playhead >= GUTTER) context.fill(new Path2D(`M${playhead - 5} 0h10v${height - 6}l-5 6l-5-6z`));
}

function drawLane(context, track, y, height) {
  const fill = (colour, ...area) => Object.assign(context, { fillStyle: colour }).fillRect(...area);
  if (track.id === store.selected) fill("#2f74f033", 0, y, canvas.clientWidth, height);
  fill(COLOURS.quiet, 0, y + height - 1, canvas.clientWidth, 1);
  fill(colourOf(track.id), 10, y + 5, 4, height - 10);
  let title = (track.checked ? "✓ " : "") + titleOf(track);
  while (context.measureText(title).width > GUTTER - 26) title = `${[...title].slice(0, -2).join("")}…`;
  Object.assign(context, { fillStyle: COLOURS.ink }).fillText(title, 20, y + height / 2);
  const { states = "", scores, doubts = [] } = loaded.lanes[track.id] ?? {}, full = height - 8;
  const step = (loaded.last - loaded.first + 1) / states.length;
  const edge = (column) => Math.round(Math.max(xOf(loaded.first + column * step), GUTTER));
  [...states].forEach((state, column) => {
    if (state === " ") return;
    const tall = { t: (full * (Number(scores[column]) + 2)) / 11, a: 3, l: 5 }[state] ?? full;
    fill(STATE_COLOURS[state], edge(column), y + height - 4 - tall, edge(column + 1) - edge(column), tall);
  });
  Object.assign(context, { fillStyle: COLOURS.warning, strokeStyle: "#171b21" });
  for (const x of doubts.map((frame) => xOf(frame + 0.5)).filter((x) => x >= GUTTER)) {
    const mark = new Path2D(`M${x - 5} ${y + 1}h10l-5 8z`);
    context.stroke(mark);
    context.fill(mark);
  }
}

function watchScrubbing(target, press) {
  let start;
  const scrub = ({ offsetX }) => seek(clamp(frameAt(offsetX), first, first + span - 1));
  target.onpointerdown = (event) => {
    if (!span || event.button !== 0) return;
    target.setPointerCapture(event.pointerId);
    // A finger may be about to scroll the lanes, so it acts once it lifts or moves sideways.
    start = { event, waiting: event.pointerType === "touch" };
    if (!start.waiting) begin();
  };
  const begin = () => {
    start.waiting = false;
    press?.(start.event);
    if (start.event.offsetX >= GUTTER) scrub(start.event);
  };
  target.onpointermove = (event) => {
    if (start?.waiting && Math.abs(event.offsetX - start.event.offsetX) > 10) begin();
    if (start?.waiting === false && start.event.offsetX >= GUTTER) scrub(event);
  };
  target.onpointerup = () => {
    if (start?.waiting) begin();
    start = undefined;
  };
  target.onpointercancel = () => (start = undefined);
}

watchScrubbing(ruler);
watchScrubbing(canvas, ({ offsetX, offsetY }) => {
  const lane = inView().find(({ y }) => y <= offsetY && offsetY < y + laneHeight());
  if (lane) choose(lane.track.id, { jump: offsetX < GUTTER });
});
$("timeline").addEventListener("wheel", (event) => {
  const sideways = event.shiftKey ? event.deltaX || event.deltaY : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
  if (!span || !(event.ctrlKey || event.target === ruler || sideways)) return;
  event.preventDefault();
  if (sideways) setSpan(first + (sideways * span) / width(), span);
  zoomTimeline(sideways ? 1 : 2 ** (-event.deltaY / 200), frameAt(event.offsetX));
}, { passive: false });
view.onscroll = draw;
new ResizeObserver(() => (draw(), revealSelected())).observe(view);

watch(["wanted"], () => span && (store.wanted < first || store.wanted >= first + span) && setSpan(store.wanted - span / 4, span));
watch(["wanted", "project", "selected"], draw);
watch(["selected"], revealSelected);
