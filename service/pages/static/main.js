// Starts whichever page the server sent, signs in where it asks for a key, and promotes versions.

import { call, fetchPage, key } from "./api.js";
import { attempt, find, findAll, onSubmit } from "./dom.js";
import { startReport } from "./report.js";
import { startTraining } from "./train.js";

const PAGES = { home: startTraining, report: startReport, "sign-in": startSignIn };

function start() {
  PAGES[find("main").dataset.page]?.();
  find("#sign-out").hidden = !key.get();
  for (const button of findAll("button[data-version]")) {
    button.addEventListener("click", () => attempt(button.closest("section, header"), () => promote(button)));
  }
}

function show(page) {
  document.title = page.title;
  find("main").replaceWith(find("main", page));
  start();
}

async function promote(button) {
  const list = button.closest("details")?.id;
  await call("PUT", `/models/${button.dataset.name}/live`, { version: Number(button.dataset.version) });
  show(await fetchPage(location.href));
  const versions = list && document.getElementById(list);
  if (versions) versions.open = true;
  (versions ? find("summary", versions) : find("main")).focus();
}

function startSignIn() {
  const form = find("#sign-in");
  const input = find("#key");

  async function enter() {
    try {
      // A header cannot carry other characters, so such a key cannot be the server's.
      const page = /^[ -~]+$/.test(key.get()) && (await fetchPage(location.href));
      if (page && !find("#sign-in", page)) {
        show(page);
        return document.getElementById(location.hash.slice(1))?.scrollIntoView();
      }
      key.forget();
      throw new Error("That is not this server's admin key.");
    } finally {
      form.hidden = false;
      find("#sign-out").hidden = !key.get();
      input.focus();
    }
  }

  onSubmit(form, () => {
    key.set(input.value.trim());
    return enter();
  });
  form.hidden = Boolean(key.get());
  if (form.hidden) attempt(form, enter);
  else input.focus();
}

find("#sign-out").addEventListener("click", () => {
  key.forget();
  location.reload();
});
// A page that Back restores would show a finished fit as running, or data after signing out.
addEventListener("pageshow", (event) => event.persisted && location.reload());
start();
