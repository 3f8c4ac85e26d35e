// The report's own buttons, its notes, and its choice of features to plot.

import { forThePage } from "./advice.js";
import { address, fetchPart, send } from "./api.js";
import { startBatch } from "./batch.js";
import { startComparison } from "./compare.js";
import { attempt, find, findAll, turns } from "./dom.js";
import { startDrift } from "./drift.js";
import { download } from "./files.js";
import { startRow } from "./row.js";
import { startSql } from "./sql.js";
import { startThreshold } from "./threshold.js";
import { promote } from "./versions.js";

// Which of these a report has depends on its model.
const PARTS = {
  "#report": startHeader,
  "#pair": startPair,
  "#threshold": startThreshold,
  "#row": startRow,
  "#batch": startBatch,
  "#sql": startSql,
  "#drift": startDrift,
  "#compare": startComparison,
};

export function startReport() {
  const { ref } = find("#report").dataset;
  for (const note of findAll(".notes li")) note.textContent = forThePage(note.textContent);
  for (const [selector, startPart] of Object.entries(PARTS)) {
    if (find(selector)) startPart(find(selector), ref);
  }
}

function startHeader(header, ref) {
  const onClick = (selector, work) =>
    find(selector, header)?.addEventListener("click", ({ target }) => attempt(header, () => work(target)));
  onClick("#print", () => print());
  onClick("#export", async () => download(await send("GET", `/models/${ref}/export`), `${ref}.json`));
  onClick("[data-promote]", async (button) => {
    await promote(button);
    location.reload();
  });
}

function startPair(form, ref) {
  const begin = turns();
  form.addEventListener("change", () =>
    attempt(form, async () => {
      const isLast = begin();
      const query = `?${new URLSearchParams(new FormData(form))}`;
      const plot = await fetchPart(address(`/models/${ref}/report${query}`), "#response");
      if (!isLast()) return;
      find("#response").replaceWith(plot);
      history.replaceState(null, "", query);
    }),
  );
}
