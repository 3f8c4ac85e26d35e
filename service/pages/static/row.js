// Scoring one row from the report: its probabilities, the reasons for them, and the same call for curl.

import { address, call, key } from "./api.js";
import { alertIn, bar, element, find, findAll, hint, onSubmit, tableRow, turns } from "./dom.js";
import { chance, counted, exact, fixed, signed, whole } from "./wording.js";

const MOST_LINES = 10;
const DECIMAL_COMMA = /^[+-]?\d*,\d+$/;
const MAYBE_THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}$/;
const PLAIN_NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?$/i;

export function startRow(form, model) {
  const result = find("#result");
  const placeholder = result.firstElementChild;
  const fields = findAll("[data-feature]", form);
  const row = () => Object.fromEntries(fields.map((field) => [field.dataset.feature, cellOf(field)]));
  const request = () => ({ model, data: [row()] });
  const begin = turns();

  function forgetAnswer() {
    begin();
    alertIn(form);
    result.replaceChildren(placeholder);
    find("#curl").textContent = curl(request());
  }

  form.addEventListener("input", forgetAnswer);
  forgetAnswer();
  onSubmit(form, async () => {
    fields.forEach(refuseAmbiguous);
    const isLast = begin();
    const trial = { ...request(), watch: false }; // A few rows that differ in one field would look like drift.
    const answer = await scoreRow(trial, "intervals" in form.dataset);
    if (isLast()) result.replaceChildren(...answer);
  });
}

/** Whether a field is a number that training read with decimal points. The service reads the others as it did then. */
const hasDecimalPoints = (field) => field.dataset.mark === ".";

/** What was typed. Anything but a plain number goes as text, for the service to read as it would a file's cell. */
function cellOf(field) {
  const text = field.value.trim();
  if (!text) return null;
  if (!hasDecimalPoints(field)) return field.value;
  const number = DECIMAL_COMMA.test(text) && !MAYBE_THOUSANDS.test(text) ? text.replace(",", ".") : text;
  return PLAIN_NUMBER.test(number) ? Number(number) : text;
}

function refuseAmbiguous(field) {
  const text = field.value.trim();
  if (!hasDecimalPoints(field) || !MAYBE_THOUSANDS.test(text)) return;
  const readings = `${text.replace(",", "")} or ${text.replace(",", ".")}`;
  throw new Error(`In ${field.dataset.feature}, ${text} could be ${readings}. Write one of those.`);
}

function curl(request) {
  const authorization = key.get() ? [`-H "Authorization: Bearer $ODDSMITH_API_KEY"`] : [];
  const command = (...options) => [`curl ${address("/proba")}`, ...authorization, ...options].join(" \\\n  ");
  const body = JSON.stringify(request).replaceAll("'", "'\\''");
  const forFile = command(`-F model=${request.model} -F data=@rows.csv`, "-H 'Accept: text/csv'");
  return `${command(`-d '${body}'`)}\n\n${forFile}`;
}

async function scoreRow(request, withInterval) {
  // Faulty cells come back as a list, which names them all and has no row number to confuse.
  const labels = await call("POST", "/predict", { ...request, invalid: "null" });
  if (labels.problems.length) {
    throw new Error(labels.problems.map(({ column, message }) => `${column}: ${message}`).join(" "));
  }
  const [scores, reasons] = await Promise.all([
    call("POST", "/proba", withInterval ? { ...request, interval: 0.95 } : request),
    call("POST", "/explain", request),
  ]);
  const [explanation] = reasons.explanations;
  const ranked = scores.classes.map((label, index) => [label, scores.probabilities[0][index]]);
  ranked.sort(([, one], [, other]) => other - one);
  const columns = (counts) => Object.keys(counts).join(", ");
  const remarks = [
    labels.threshold !== null && `At the model's threshold of ${exact(labels.threshold)}.`,
    scores.intervals && `95% interval for ${explanation.class}: ${scores.intervals[0].map(chance).join(" to ")}.`,
    scores.filled && `Left empty, and treated as the gaps in training were: ${columns(scores.filled)}.`,
    scores.pooled && `A rare or unseen level, with no effect of its own: ${columns(scores.pooled)}.`,
    scores.outside && `Far outside the training range: ${columns(scores.outside)}.`,
  ];
  return [
    element("h3", {}, `Prediction: ${labels.predictions[0]}`),
    ...lines(ranked.map(([label, share]) => [label, bar(0, share, "plain"), chance(share)]), "most probable classes"),
    hint(remarks.filter(Boolean).join(" ")),
    ...(explanation.neighbors ? neighbours(explanation) : contributions(explanation)),
  ];
}

function neighbours({ neighbors }) {
  const rows = neighbors.map(({ row, label, distance }) => [`Row ${row}`, String(label), `${fixed(distance)} away`]);
  return [element("h3", {}, "The nearest training rows"), ...lines(rows, "nearest")];
}

function contributions({ class: label, against, contributions: byFeature, baseline, log_odds: logOdds }) {
  const parts = Object.entries(byFeature).sort(([, one], [, other]) => Math.abs(other) - Math.abs(one));
  if (parts.length > MOST_LINES) {
    const rest = parts.splice(MOST_LINES - 1);
    parts.push([counted(rest.length, "other feature"), rest.reduce((sum, [, value]) => sum + value, 0)]);
  }
  const span = 2 * Math.max(Number.EPSILON, ...parts.map(([, value]) => Math.abs(value)));
  const push = (value) => bar(0.5 + Math.min(0, value / span), Math.abs(value / span), value > 0 ? "for" : "against");
  return [
    element("h3", {}, `What speaks for ${label} rather than ${against}`),
    ...lines(parts.map(([name, value]) => [name, push(value), signed(value)])),
    hint(`In log-odds: from a baseline of ${signed(baseline)} to ${signed(logOdds)} for this row.`),
  ];
}

/** A short table, and a word on what was cut from it. */
function lines(rows, what) {
  const shown = rows.slice(0, MOST_LINES).map(([name, ...cells]) => tableRow(String(name), ...cells));
  const table = element("table", { className: "lines" }, element("tbody", {}, ...shown));
  if (rows.length <= MOST_LINES) return [table];
  return [table, hint(`These are the ${MOST_LINES} ${what} of ${whole(rows.length)}.`)];
}
