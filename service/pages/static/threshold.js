// The threshold slider: the stored validation at any threshold, from POST /metrics.

import { call } from "./api.js";
import { attempt, find, findAll, percent, whole } from "./dom.js";

export function startThreshold(model) {
  const panel = find("#threshold");
  const inputs = findAll("input", panel);
  let wanted = null;

  // One request at a time, always for the latest position.
  async function catchUp() {
    while (wanted) {
      const { threshold, source } = wanted;
      wanted = null;
      const metrics = await call("POST", "/metrics", { model, threshold });
      show(metrics);
      if (!wanted) for (const input of inputs) if (input !== source) input.value = metrics.threshold;
    }
  }

  function ask(threshold, source) {
    wanted = { threshold, source };
    if (!panel.ariaBusy) attempt(panel, catchUp);
  }

  for (const input of inputs) {
    input.addEventListener("input", () => input.value && input.validity.valid && ask(input.valueAsNumber, input));
  }
  for (const button of findAll("[data-threshold]", panel)) {
    button.addEventListener("click", () => ask(JSON.parse(button.dataset.threshold)));
  }
}

function show(metrics) {
  const counts = metrics.confusion_matrix.flat();
  findAll("#confusion tbody td").forEach((cell, index) => (cell.textContent = whole(counts[index])));
  for (const cell of findAll("[data-rate]")) cell.textContent = percent(metrics[cell.dataset.rate]);
  find("#shown-threshold").textContent = Number(metrics.threshold.toPrecision(4));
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
