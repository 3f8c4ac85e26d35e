// The model as one SELECT, to copy into a database.

import { send } from "./api.js";
import { find, onSubmit, turns } from "./dom.js";

export function startSql(form, model) {
  const [text, copy] = [find("#sql-text"), find("#copy-sql")];
  const begin = turns();

  function show(sql) {
    text.textContent = sql;
    text.hidden = copy.hidden = !sql;
    copy.textContent = "Copy";
  }

  form.addEventListener("input", () => {
    begin();
    show("");
  });
  onSubmit(form, async () => {
    const isLast = begin();
    const query = new URLSearchParams(new FormData(form));
    const sql = await (await send("GET", `/models/${model}/export?format=sql&${query}`)).text();
    if (isLast()) show(sql);
  });
  copy.addEventListener("click", async () => {
    getSelection().selectAllChildren(text);
    try {
      await navigator.clipboard.writeText(text.textContent);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Selected: press Ctrl+C"; // Browsers withhold the clipboard from pages on plain HTTP.
    }
  });
}
