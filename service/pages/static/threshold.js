// The threshold's controls: the stored validation at any threshold, from POST /metrics, and saving one as a version.

import { address, call } from "./api.js";
import { alertIn, attempt, find, findAll } from "./dom.js";
import { exact, percent, whole } from "./wording.js";

export function startThreshold(panel, model) {
  const slider = find("[type=range]", panel);
  const typed = find("[type=text]", panel);
  const save = find("#save-threshold");
  const stops = JSON.parse(slider.dataset.stops);
  const stored = Number(panel.dataset.stored);
  let wanted = stored;
  let shown = stored;

  // One request at a time, always for the latest position.
  async function catchUp() {
    while (shown !== wanted) {
      const threshold = wanted;
      show(await call("POST", "/metrics", { model, threshold }));
      shown = threshold;
    }
    save.disabled = shown === stored || typed.ariaInvalid === "true";
  }

  function move(threshold, source) {
    wanted = threshold;
    typed.ariaInvalid = null;
    save.disabled = true;
    slider.ariaValueText = exact(threshold);
    if (source !== slider) slider.value = stops.findIndex((stop) => stop >= threshold);
    if (source !== typed) typed.value = exact(threshold);
    if (panel.ariaBusy) alertIn(panel);
    else attempt(panel, catchUp);
  }

  slider.addEventListener("input", () => move(stops[slider.valueAsNumber], slider));
  typed.addEventListener("input", () => {
    const text = typed.value.trim().replace(",", ".");
    const threshold = text ? Number(text) : NaN;
    if (threshold >= 0 && threshold <= 1) return move(threshold, typed);
    typed.ariaInvalid = "true";
    save.disabled = true;
    alertIn(panel, `A threshold is a number from 0 to 1. The figures below are still those at ${exact(wanted)}.`);
  });
  for (const button of findAll("[data-threshold]", panel)) {
    button.addEventListener("click", () => move(Number(button.dataset.threshold), button));
  }
  save.addEventListener("click", () => {
    save.disabled = true; // A second click would make a second version.
    attempt(panel, () => saveAsVersion(model, shown)).then(() => (save.disabled = !find(".error", panel).textContent));
  });
}

async function saveAsVersion(model, threshold) {
  const [name, version] = model.split("@");
  const promote = "live" in find("#report").dataset; // Only the live version's successor takes its place.
  const saved = await call("POST", `/models/${name}/versions`, { from: Number(version), threshold, promote });
  location.assign(address(`/models/${saved.name}@${saved.version}/report`));
}

function show(metrics) {
  const counts = metrics.confusion_matrix.flat();
  findAll("#confusion tbody td").forEach((cell, index) => (cell.textContent = whole(counts[index])));
  for (const cell of findAll("[data-rate]")) cell.textContent = percent(metrics[cell.dataset.rate]);
  find("#shown-threshold").textContent = exact(metrics.threshold);
  moveDot("#roc", metrics.false_positive_rate, metrics.recall);
  moveDot("#precision-recall", metrics.recall, metrics.precision);
  const cut = find("#scores .hook-cut path");
  if (cut) cut.setAttribute("transform", `translate(${place("#scores", metrics.threshold, 0).x - cut.getBBox().x})`);
}

function moveDot(plot, x, y) {
  const dot = find(`${plot} .hook-dot use`);
  if (!dot) return;
  dot.setAttribute("visibility", x === null || y === null ? "hidden" : "visible");
  for (const [name, value] of Object.entries(place(plot, x, y))) dot.setAttribute(name, value);
}

/** Where a point of the unit square lies in a plot's own coordinates. */
function place(plot, x, y) {
  const frame = find(`${plot} .hook-frame path`).getBBox();
  return { x: frame.x + x * frame.width, y: frame.y + (1 - y) * frame.height };
}
