// The Teach panel: what the training set will hold, and the models that came out.

import { call } from "./api.js";
import { $, element, setText } from "./dom.js";
import { download, save } from "./downloads.js";
import { edit } from "./editing.js";
import { store, update, watch } from "./store.js";
import { commandBlock, counted, rebuild, setOptions } from "./widgets.js";

function card([name, { ap50, boxes, training_frames, validation_frames, command, commands }]) {
  const run = () => {
    $("detector").value = name;
    update({ tab: "tracks" });
    return call("track", { detector: name });
  };
  const facts = `${counted(boxes, "box", "boxes")} in ${counted(training_frames, "frame")}. `
    + `AP50 ${ap50.toFixed(2)} on your boxes in ${counted(validation_frames, "held-out frame")}.`;
  return element(
    "div", { className: "card" },
    element("strong", {}, name),
    element("p", { className: "note" }, facts),
    element("button", { className: "primary", onclick: run }, "Track with this model"),
    element(
      "div", { className: "row" },
      element("button", { onclick: async () => save(await call("weights", { detector: name })) }, "Download model"),
      element("button", { onclick: () => download("coco") }, "Download labels"),
    ),
    commandBlock("Export it", commands.export),
    commandBlock("Track with it, as a command", commands.track),
    commandBlock("Its training, as a command", command),
  );
}

watch(["project"], () => {
  const checked = [...store.project.tracks.values()].filter((track) => track.checked);
  const labels = [...new Set(checked.map(({ label }) => label))].sort().join(", ");
  const summary = `${counted(checked.length, "checked track")} (${labels}), and ${counted(store.project.complete_frames, "complete frame")}.`;
  setText($("teach-set"), checked.length ? summary : "No track is checked yet. Select one, watch it, and mark it Checked.");
});
watch(["view", "unsaved"], () => store.unsaved || ($("complete").checked = Boolean(store.view?.complete)));
watch(["state"], () => {
  const { detectors, taught } = store.state;
  setOptions($("teach-start"), detectors, (name) => (name === "default" ? "the best fit" : name));
  setOptions($("detector"), detectors, (name) => `${name} detector`);
  const before = $("taught").children.length;
  rebuild($("taught"), taught, () => Object.entries(taught).reverse().map(card));
  if ($("taught").children.length > before) $("taught").firstChild.scrollIntoView({ block: "nearest" });
});
$("complete").onchange = () => edit({ op: "complete", frame: store.view.frame, complete: $("complete").checked });
