// The report's buttons, and its choice of features to plot.

import { fetchPage, send } from "./api.js";
import { attempt, download, find } from "./dom.js";
import { startScoring } from "./score.js";
import { startThreshold } from "./threshold.js";

export function startReport() {
  const header = find("#report");
  const { ref } = header.dataset;
  find("#print").addEventListener("click", () => print());
  find("#export").addEventListener("click", () =>
    attempt(header, async () => download(await send("GET", `/models/${ref}/export`), `${ref}.json`)),
  );
  if (find("#threshold")) startThreshold(ref);
  if (find("#pair")) startPair(ref, find("#pair"));
  startScoring(ref);
}

function startPair(ref, form) {
  const query = () => `?${new URLSearchParams(new FormData(form))}`;
  form.addEventListener("change", () =>
    attempt(form, async () => {
      const asked = query();
      const page = await fetchPage(`/models/${ref}/report${asked}`);
      if (asked !== query()) return;
      const plot = find("#response", page);
      if (!plot) throw new Error(find("#detail", page)?.textContent ?? "These features cannot be plotted.");
      find("#response").replaceWith(plot);
      history.replaceState(null, "", asked);
    }),
  );
}
