// The Download panel. The server writes a file as a job, and the tab that asked for it saves it.

import { call } from "./api.js";
import { $, element, setText } from "./dom.js";
import { store, watch } from "./store.js";

const awaited = new Set();

export function save({ address, name }) {
  element("a", { href: address, download: name }).click();
}

export async function download(kind) {
  const { job } = await call("download", { kind, interval: Number($("interval").value) });
  awaited.add(`${store.state.instance} ${job}`);
  saveFinished();
}

function saveFinished() {
  for (const job of store.state.jobs) if (job.address && awaited.delete(`${store.state.instance} ${job.id}`)) save(job);
}

for (const button of document.querySelectorAll("[data-download]")) button.onclick = () => download(button.dataset.download);
watch(["state"], () => {
  saveFinished();
  document.querySelector("[data-download=maps]").hidden = !store.state.has_poses;
  setText($("folder"), `Edits are saved as you make them, in ${store.state.folder}.`);
});
