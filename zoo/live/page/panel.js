// Everything around the image: the status, the figures, notices, and which buttons show.

import { $, setRows, setText } from "./dom.js";
import { describeMotion, describeVehicle, listFacts } from "./wording.js";

const NOTICE_MS = 8000;
const FLICKER_MS = 400; // a state that comes and goes faster than this could not be read
const FLEETING = new Set(["occluded", "edge", "max_range"]);
let noticeTimer, pending = { name: "", since: 0 };

export function showStatus({ name, tone, title, advice }) {
  if (name !== pending.name) pending = { name, since: performance.now() };
  const steady = $("state").dataset.state === "tracking" && FLEETING.has(name);
  if (steady && performance.now() - pending.since < FLICKER_MS) return;
  if ($("state").dataset.state !== name) $("state").dataset.state = name;
  if ($("status").dataset.tone !== tone) $("status").dataset.tone = tone;
  setText($("state"), title);
  setText($("advice"), advice);
}

/** `state` is undefined without a link. Call it a few times a second at most, so that figures can be read. */
export function showFigures(state) {
  setText($("motion"), state ? describeMotion(state) : "");
  setText($("vehicle"), state ? describeVehicle(state) : "");
  if ($("details").hidden) return;
  setRows($("facts"), state ? listFacts(state) : []);
  const stages = Object.entries(state?.latency ?? {});
  setRows($("latency"), stages.map(([stage, { mean, sd }]) => [stage, `${mean.toFixed(1)} ± ${sd.toFixed(1)}`]));
}

/** Shows a message over the image for a while, or until the next if it is `lasting`. An empty one clears it. */
export function showNotice(text, lasting = false) {
  clearTimeout(noticeTimer);
  setText($("notice"), text);
  $("notice").hidden = !text;
  if (text && !lasting) noticeTimer = setTimeout(showNotice, NOTICE_MS, "");
}

/** `visible` maps elements' IDs to whether they show. */
export function showElements(visible) {
  for (const [id, shown] of Object.entries(visible)) $(id).toggleAttribute("hidden", !shown);
}
