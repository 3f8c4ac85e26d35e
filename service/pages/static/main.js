// Starts whichever page the server sent, and signs in where it asks for a key.

import { fetchPage, key } from "./api.js";
import { attempt, find, onSubmit } from "./dom.js";
import { catchDrops } from "./files.js";
import { startReport } from "./report.js";
import { startTraining } from "./train.js";
import { startModelList } from "./versions.js";

const HEADER_CHARACTERS = /^[ -~]+$/; // A header cannot carry others, so no server's key has them.
const PAGES = { home: [startModelList, startTraining], report: [startReport], "sign-in": [startSignIn] };

function start() {
  const { page } = find("main").dataset;
  find("#sign-out").hidden = page === "sign-in" || !key.get();
  for (const startPart of PAGES[page] ?? []) startPart();
}

/** Show the page that was asked for, if the key opens it. Only a key that has worked is kept. */
async function enter(secret) {
  const page = HEADER_CHARACTERS.test(secret) && (await fetchPage(location.href, secret));
  if (!page || find("#sign-in", page)) {
    key.forget();
    throw new Error("That is not this server's admin key.");
  }
  key.set(secret);
  document.title = page.title;
  find("main").replaceWith(find("main", page));
  start();
  document.getElementById(location.hash.slice(1))?.scrollIntoView();
}

async function startSignIn() {
  const form = find("#sign-in");
  const input = find("#key");
  onSubmit(form, () => enter(input.value.trim()));
  if (key.get()) {
    form.hidden = true;
    await attempt(form, () => enter(key.get()));
    form.hidden = false;
  }
  input.focus();
}

find("#sign-out").addEventListener("click", () => {
  key.forget();
  location.reload();
});
// A page that Back restores would show a finished fit as running, or data after signing out.
addEventListener("pageshow", (event) => event.persisted && location.reload());
catchDrops();
start();
