// Promoting, rolling back and deleting, from the list of models or from a report.

import { fetchPart, send } from "./api.js";
import { attempt, find, findAll } from "./dom.js";

export function promote(button) {
  const { name, promote: version } = button.dataset;
  return send("PUT", `/models/${name}/live`, { version: Number(version) });
}

export function startModelList() {
  const section = find("#models");
  section.addEventListener("click", ({ target }) => {
    const button = target.closest("button[data-promote], button[data-delete]");
    if (!button) return;
    const { delete: doomed, question } = button.dataset;
    if (doomed && !confirm(question)) return;
    attempt(section, async () => {
      await (doomed ? send("DELETE", `/models/${doomed}?all=true`) : promote(button));
      await refreshModelList();
      (document.getElementById(button.closest("details")?.id)?.firstElementChild ?? find("main")).focus();
    });
  });
}

/** Only the list is drawn again, so the training form and a fit under way stay as they are. */
export async function refreshModelList() {
  const list = await fetchPart(location.href, "#model-list");
  const open = findAll("#model-list details[open]").map((versions) => versions.id);
  for (const versions of findAll("details", list)) versions.open = open.includes(versions.id);
  find("#model-list").replaceWith(list);
}
