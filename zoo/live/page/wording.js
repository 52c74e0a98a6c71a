// What the page says: what the drone is doing, why, and what to do next.

import { sentence } from "./dom.js";

const MIN_SPEED = 0.15, MIN_TURN_DEGREES = 2;
const PICK = "Tap the subject, or drag a box around it.";
const status = (name, tone, title, advice) => ({ name, tone, title, advice });

const LINK = {
  connecting: status("connecting", "quiet", "Connecting", ""),
  login: status("login", "warning", "Token needed", "Enter the server's AEROZOO_TOKEN."),
  "wrong-token": status("wrong-token", "danger", "Wrong token", "The server is running, and refused it. Enter it again."),
  full: status("full", "danger", "Server is full", "Close the page on another device."),
};
const NO_LINK = status("disconnected", "danger", "No link", "Reconnecting. If you had control, the drone hovers by itself.");
const NO_VIDEO = status("no-video", "warning", "No video", "Waiting for the first frame.");
const LIMITS = {
  min_distance: ["danger", "Too near", "Backing away blind. Be ready to take manual control."],
  max_retreat: ["danger", "Cannot back away", "It has flown backward as far as allowed. Take manual control."],
  max_range: ["warning", "At maximum range", "It only turns. Press Stop and pick again to go farther."],
  edge: ["warning", "Subject at the edge", "It will not advance until the subject is in full view."],
};

/** The status's `name`, `tone`, `title` and `advice`. */
export function describe(link, state, picker, hasImage) {
  if (link !== "open") return LINK[link] ?? NO_LINK;
  if (state.time === null) return NO_VIDEO;
  if (state.autopilot?.problems.length) return status("unsafe", "danger", "Not safe to follow", state.autopilot.problems.join(" "));
  if (state.state === "idle" && !hasImage) return NO_VIDEO;
  if (picker.selection) return status("selected", "quiet", "Follow this?", "Press Follow, or select again. The video is paused.");
  if (picker.pendingTap) return status("detecting", "quiet", "Detecting", "The tap applies to the next frame. You can also drag a box.");
  if (picker.held) return status("held", "quiet", "Video paused", `${PICK} Pinch to zoom.`);
  if (state.state === "starting") return status("starting", "quiet", "Catching up", "Hovering, while the subject is tracked up to the present.");
  if (state.stale) return status("stale", "warning", "Video is late", "Hovering until it is back. Check the video link.");
  const described = describeFlight(state);
  if (state.control !== "taken" || described.tone === "danger") return described;
  return { ...described, advice: `${why(state)}Another device has control. You can still press Stop.` };
}

function describeFlight(state) {
  switch (state.state) {
    case "tracking":
      return describeTracking(state);
    case "occluded":
      return status("occluded", "warning", "Subject hidden", "Hovering. It resumes if the subject reappears at once.");
    case "lost":
      return state.candidate
        ? status("candidate", "warning", "Is this the subject?", "Hovering until you confirm. Compare the two images.")
        : status("lost", "warning", "Subject lost", "Hovering and searching. Wait, or pick the subject again.");
    case "watching":
      return status("watching", "quiet", "Waiting for a hand", "Hold one hand still above your head.");
    default:
      return status("idle", state.reason ? "warning" : "quiet", state.reason ? "Stopped" : "Pick a subject", why(state) + PICK);
  }
}

function describeTracking({ autopilot, limit }) {
  if (autopilot && !autopilot.obeys) return status("manual", "warning", "Tracking, not flying", autopilot.advice ?? "");
  if (limit) return status(limit, ...LIMITS[limit]);
  return status("tracking", "good", "Following", "It keeps its distance, and cannot see obstacles. Stop makes it hover.");
}

function why({ reason }) {
  return reason ? `${sentence(reason)} ` : "";
}

/** The command in words, with no signs. */
export function describeMotion({ command: { forward, yaw_rate }, distance }) {
  const degrees = (Math.abs(yaw_rate) * 180) / Math.PI;
  const parts = [
    Math.abs(forward) >= MIN_SPEED && `${forward > 0 ? "forward" : "back"} ${Math.abs(forward).toFixed(1)} m/s`,
    degrees >= MIN_TURN_DEGREES && `${yaw_rate > 0 ? "right" : "left"} ${degrees.toFixed(0)}°/s`,
  ].filter(Boolean);
  const motion = sentence(parts.join(", ") || "hovering").slice(0, -1);
  return distance ? `${motion} · ${distance.toFixed(0)}\u00a0m\u00a0away` : motion;
}

/** Where the commands go. */
export function describeVehicle({ autopilot, simulated }) {
  if (!autopilot) return simulated ? "Simulated drone" : "No autopilot connected";
  if (autopilot.link_age === null) return "Autopilot not heard yet";
  return `${autopilot.mode ?? "Unknown mode"}${autopilot.armed ? "" : ", disarmed"} · link ${autopilot.link_age.toFixed(1)} s`;
}

/** Rows for the details. */
export function listFacts({ source, control, confidence, range, frames, dropped, autopilot }) {
  return [
    ["Source", source],
    ["Control", { free: "nobody", yours: "this device", taken: "another device" }[control]],
    ["Confidence", confidence?.toFixed(2)],
    ["From the start, m", range?.toFixed(0)],
    ["Autopilot", autopilot?.firmware],
    ["Height, m", autopilot?.height?.toFixed(1)],
    ["Frames", `${frames}, ${dropped} dropped`],
  ].filter(([, value]) => value);
}
