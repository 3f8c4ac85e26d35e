// This version on a file of labelled rows, alone or against another version.

import { call, upload } from "./api.js";
import { element, find, hint, onSubmit, tableRow, turns } from "./dom.js";
import { holdFile, layoutOf } from "./files.js";
import { counted, fixed, pValue, signed } from "./wording.js";

const SIGNIFICANT = 0.05;

export function startComparison(form, model) {
  const result = find("#comparison");
  const placeholder = result.firstElementChild;
  const begin = turns();
  const forgetAnswer = () => {
    begin();
    result.replaceChildren(placeholder);
  };
  const file = holdFile(form, forgetAnswer);
  form.addEventListener("input", forgetAnswer);
  onSubmit(form, async () => {
    const isLast = begin();
    const fields = { model, against: form.elements.against?.value || undefined, invalid: "null", ...layoutOf(form) };
    const metrics = await call("POST", "/metrics", upload(file(), fields));
    const figures = metrics.comparison ? compared(metrics) : alone(metrics);
    if (isLast()) result.replaceChildren(...figures, rowsUsed(metrics));
  });
}

function alone(metrics) {
  const rows = [tableRow("ROC AUC", fixed(metrics.roc_auc)), tableRow("Log loss", fixed(metrics.log_loss))];
  return [element("h3", {}, "On this file"), table(["", `Version ${metrics.version}`], rows)];
}

function compared(metrics) {
  const { comparison } = metrics;
  const line = (name, figure) => {
    const [own, difference] = [metrics[figure], comparison[`${figure}_difference`]];
    const other = difference === null ? null : own - difference;
    return tableRow(name, fixed(own), fixed(other), signed(difference, 3), pValue(comparison[`${figure}_p_value`]));
  };
  const headings = ["", `Version ${metrics.version}`, `Version ${comparison.version}`, "Difference", "p"];
  const rows = [line("ROC AUC", "roc_auc"), line("Log loss", "log_loss")];
  return [element("h3", {}, verdict(metrics)), table(headings, rows)];
}

function verdict({ version, comparison }) {
  const { log_loss_difference: difference, log_loss_p_value: p } = comparison;
  if (p === null || p >= SIGNIFICANT) return "These rows cannot tell the two apart by log loss";
  return `Version ${difference < 0 ? version : comparison.version} has the better log loss, by more than chance`;
}

function rowsUsed({ rows, skipped_rows: skipped }) {
  const left = skipped ? ` Left out, with a faulty cell or no label: ${counted(skipped, "row")}.` : "";
  return hint(`On ${counted(rows, "row")}.${left} Rows that a version was trained on flatter it.`);
}

function table(headings, rows) {
  const head = element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text)));
  const whole = element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows));
  return element("div", { className: "scroll" }, whole);
}
