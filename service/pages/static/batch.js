// Scoring a whole file from the report. One request reads and scores it, so what comes back is what was sent.

import { send, upload } from "./api.js";
import { alertIn, find, onSubmit } from "./dom.js";
import { download, holdFile, layoutOf, stem } from "./files.js";
import { counted, whole } from "./wording.js";

export function startBatch(form, model) {
  const status = find("[role=status]", form);
  const file = holdFile(form, () => {
    status.textContent = "";
    alertIn(form);
  });
  onSubmit(form, async () => {
    const sent = file();
    const body = upload(sent, { model, keep: true, spreadsheet: true, invalid: "null", ...layoutOf(form) });
    status.textContent = "Scoring…";
    const scoring = send("POST", "/proba", body, { Accept: "text/csv" });
    const response = await scoring.finally(() => (status.textContent = ""));
    const ending = response.headers.get("content-type").startsWith("text/") ? "csv" : "xlsx";
    const name = `${stem(sent)}-scored.${ending}`;
    await download(response, name);
    status.textContent = outcome(response.headers, name);
  });
}

function outcome(headers, name) {
  const rows = Number(headers.get("oddsmith-rows"));
  const invalid = Number(headers.get("oddsmith-invalid-rows"));
  if (!invalid) return `Scored ${counted(rows, "row")}, in ${name}.`;
  const scored = `${whole(rows - invalid)} of ${counted(rows, "row")}`;
  return `Scored ${scored}, in ${name}. Its column “problem” explains the rest.`;
}
