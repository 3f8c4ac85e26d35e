// How the rows that this version has scored differ from its training rows, with their bars side by side.

import { call } from "./api.js";
import { attempt, bar, element, find, hint, tableRow, turns } from "./dom.js";
import { counted, fixed, percent } from "./wording.js";

const MOST_NAMED = 5;

export function startDrift(card, model) {
  const period = find("select", card);
  const begin = turns();
  const load = () =>
    attempt(card, async () => {
      const isLast = begin();
      const drift = await call("GET", `/models/${model}/drift?hours=${period.value}`);
      if (isLast()) show(drift);
    });
  period.addEventListener("change", load);
  load();
}

function show({ rows, drifted, score, features }) {
  const hasDrifted = drifted.length > 0 || score.drifted;
  const summary = rows ? `${counted(rows, "row")} scored. ${finding(drifted, score)}` : "No rows were scored.";
  find("#drift-summary").textContent = summary;
  find("#drift-warning").hidden = !hasDrifted;

  const worstFirst = features.toSorted((one, other) => other.psi - one.psi);
  const shifts = rows ? [{ ...score, name: "The model's scores" }, ...worstFirst] : [];
  const [moved, steady] = [true, false].map((state) => shifts.filter((shift) => shift.drifted === state));
  find("#drifted").replaceChildren(...moved.map(chart));
  find("#steady .shifts").replaceChildren(...steady.map(chart));
  find("#steady").hidden = !steady.length;
  find("#drift .legend").hidden = !rows;
}

function finding(drifted, score) {
  if (!drifted.length && score.drifted) return "The scores have drifted, though no one feature has.";
  if (!drifted.length) return "No feature has drifted.";
  const more = drifted.length > MOST_NAMED ? ` and ${drifted.length - MOST_NAMED} more` : "";
  return `Drifted: ${drifted.slice(0, MOST_NAMED).join(", ")}${more}.`;
}

function chart({ name, psi, bins }) {
  const sharesOf = (side) => {
    const total = bins.reduce((sum, bin) => sum + bin[side], 0);
    return bins.map((bin) => (total ? bin[side] / total : 0));
  };
  const [training, live] = [sharesOf("training"), sharesOf("live")];
  const longest = Math.max(...training, ...live);
  const rows = bins.map(({ label }, place) => {
    const bars = [bar(0, training[place] / longest, "training"), bar(0, live[place] / longest, "live")];
    const title = `Training ${percent(training[place])}, live ${percent(live[place])}`;
    return tableRow(label, element("div", { className: "pair", title }, ...bars), percent(live[place]));
  });
  const table = element("table", { className: "lines" }, element("tbody", {}, ...rows));
  return element("div", {}, element("h4", {}, name), hint(`PSI ${fixed(psi, 2)}`), table);
}
