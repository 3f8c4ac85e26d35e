// The front page's form: from a file, through a background fit, to its report.

import { call, send, upload } from "./api.js";
import { acceptDrops, attempt, choose, find, onSubmit, stem, whole } from "./dom.js";

const POLL_MILLISECONDS = 200;

export function startTraining() {
  const form = find("#train");
  const input = find("#table");
  acceptDrops(input);
  input.addEventListener("change", () => attempt(form, () => offerColumns(form, input)));
  onSubmit(form, () => train(form, input.files[0]));
  find("#example")?.addEventListener("click", () => {
    if (form.ariaBusy) return;
    attempt(form, async () => {
      const table = await (await send("GET", "/static/loans.csv")).blob();
      choose(input, new File([table], "loans.csv"), { quietly: true });
      await offerColumns(form, input);
      await train(form, input.files[0]);
    });
  });
}

async function offerColumns(form, input) {
  const [file] = input.files;
  const [size, choices] = [find("#table-size"), find("#choices")];
  choices.disabled = true;
  size.textContent = file ? "Reading the table…" : "";
  if (!file) return;
  const table = await call("POST", "/columns", upload(file)).finally(() => (size.textContent = ""));
  if (input.files[0] !== file) return;
  size.textContent = `${whole(table.rows)} rows, ${whole(table.columns.length)} columns`;
  const option = ({ name, distinct }) =>
    new Option(`${name || "(no name)"} (${distinct === null ? "unreadable" : `${whole(distinct)} values`})`, name);
  const { target, exclude, categorical, name } = form.elements;
  for (const select of [target, exclude, categorical]) select.replaceChildren(...table.columns.map(option));
  target.selectedIndex = table.columns.findIndex((column) => column.name === table.likely_target);
  name.value = stem(file).replace(/[^\w.-]+/g, "-").replace(/^[_.-]+|-+$/g, "").slice(0, 64) || "model";
  choices.disabled = false;
}

function fieldsOf(form) {
  const values = new FormData(form);
  const fields = Object.fromEntries(values);
  for (const name of ["exclude", "categorical"]) {
    if (name in fields) fields[name] = values.getAll(name);
  }
  return fields;
}

async function train(form, file) {
  const [working, stage, cancel] = [find("#working"), find("#stage"), find("#cancel")];
  const bar = find("progress", working);
  bar.removeAttribute("value");
  stage.textContent = "uploading";
  cancel.disabled = true;
  working.hidden = false;
  try {
    let job = await call("POST", "/train", upload(file, fieldsOf(form)), { Prefer: "respond-async" });
    const path = `/jobs/${job.id}`;
    cancel.disabled = false;
    cancel.onclick = () => send("DELETE", path).catch((error) => (find(".error", form).textContent = error.message));
    while (job.state === "queued" || job.state === "running") {
      bar.value = job.progress;
      if (stage.textContent !== job.stage) stage.textContent = job.stage;
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      job = await call("GET", path);
    }
    if (job.state !== "succeeded") throw new Error(job.error?.detail ?? "Cancelled. Nothing was stored.");
    bar.value = 1;
    stage.textContent = "drawing the report";
    location.assign(`/models/${job.model.name}@${job.model.version}/report`);
  } catch (error) {
    working.hidden = true;
    throw error;
  }
}
