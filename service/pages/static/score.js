// Scoring from the report: one row with its reasons, a whole file, and the same calls for curl.

import { call, key, send, upload } from "./api.js";
import { acceptDrops, download, element, find, findAll, onSubmit, percent, stem, whole } from "./dom.js";

const MOST_LINES = 10;

export function startScoring(model) {
  const [form, batch] = [find("#row"), find("#batch")];
  const request = () => ({ model, data: [rowOf(form)] });
  const showCurl = () => (find("#curl").textContent = curl(request()));
  form.addEventListener("input", showCurl);
  showCurl();
  onSubmit(form, () => scoreRow(request(), "intervals" in form.dataset));

  const input = find("input", batch);
  acceptDrops(input);
  onSubmit(batch, () => scoreFile(model, input.files[0], find("[role=status]", batch)));
}

function rowOf(form) {
  const value = (field) => (field.type !== "number" ? field.value : field.value ? field.valueAsNumber : null);
  return Object.fromEntries(findAll("[data-feature]", form).map((field) => [field.dataset.feature, value(field)]));
}

function curl(request) {
  const start = `curl ${location.origin}/proba${key.get() ? ' \\\n  -H "Authorization: Bearer $ODDSMITH_API_KEY"' : ""}`;
  const body = JSON.stringify(request).replaceAll("'", "'\\''");
  return `${start} \\\n  -d '${body}'\n\n${start} \\\n  -F model=${request.model} -F data=@rows.csv \\\n  -H 'Accept: text/csv'`;
}

async function scoreFile(model, file, status) {
  status.textContent = "Scoring…";
  try {
    const { rows, columns } = await call("POST", "/columns", upload(file));
    const keep = columns.filter((column) => column.distinct !== null).map((column) => column.name);
    const response = await send("POST", "/proba", upload(file, { model, keep, invalid: "null" }), { Accept: "text/csv" });
    const name = `${stem(file)}-scored.csv`;
    await download(response, name);
    status.textContent = `${whole(rows)} rows are in ${name}. Any that could not be scored say why under “problem”.`;
  } catch (error) {
    status.textContent = "";
    throw error;
  }
}

async function scoreRow(request, withInterval) {
  const result = find("#result");
  const [labels, scores, reasons] = await Promise.all([
    call("POST", "/predict", request),
    call("POST", "/proba", withInterval ? { ...request, interval: 0.95 } : request),
    call("POST", "/explain", request),
  ]).catch((error) => {
    result.replaceChildren();
    throw error;
  });
  const [explanation] = reasons.explanations;
  const ranked = scores.classes.map((label, index) => [label, scores.probabilities[0][index]]).sort((a, b) => b[1] - a[1]);
  const hints = [
    labels.threshold !== null && `At the model's threshold of ${Number(labels.threshold.toPrecision(4))}.`,
    scores.intervals && `95% interval for ${explanation.class}: ${scores.intervals[0].map(percent).join(" to ")}.`,
    scores.filled && `Filled as in training: ${Object.keys(scores.filled).join(", ")}.`,
  ];
  result.replaceChildren(
    element("h3", {}, `Prediction: ${labels.predictions[0]}`),
    lines(ranked.map(([label, share]) => [label, bar(0, share, "plain"), percent(share)])),
    hint(hints.filter(Boolean).join(" ")),
    ...(explanation ? why(explanation) : []),
  );
}

function why({ class: label, against, contributions, baseline, log_odds: logOdds, neighbors }) {
  if (neighbors) {
    const rows = neighbors.map((each) => [`Row ${each.row}`, String(each.label), `${each.distance.toFixed(3)} away`]);
    return [element("h3", {}, "The nearest training rows"), lines(rows)];
  }
  const parts = Object.entries(contributions).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  if (parts.length > MOST_LINES) {
    const rest = parts.splice(MOST_LINES - 1);
    parts.push([`${rest.length} others`, rest.reduce((sum, [, value]) => sum + value, 0)]);
  }
  const span = 2 * Math.max(1e-9, ...parts.map(([, value]) => Math.abs(value)));
  const push = (value) => bar(0.5 + Math.min(0, value / span), Math.abs(value / span), value > 0 ? "for" : "against");
  return [
    element("h3", {}, `What speaks for ${label} rather than ${against}`),
    lines(parts.map(([name, value]) => [name, push(value), signed(value)])),
    hint(`In log-odds: from a baseline of ${signed(baseline)} to ${signed(logOdds)} for this row.`),
  ];
}

const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
const hint = (text) => element("p", { className: "hint" }, text);

function lines(rows) {
  const line = ([name, ...cells]) =>
    element("tr", {}, element("th", { scope: "row" }, String(name)), ...cells.map((cell) => element("td", {}, cell)));
  return element("table", { className: "lines" }, element("tbody", {}, ...rows.slice(0, MOST_LINES).map(line)));
}

function bar(start, length, kind) {
  const fill = element("span", { className: kind });
  Object.assign(fill.style, { marginLeft: `${100 * start}%`, width: `${100 * length}%` });
  return element("div", { className: "bar" }, fill);
}
