// Files in and out: boxes that take a chosen or dropped file, and downloads.

import { element, find, findAll } from "./dom.js";

const DOWNLOAD_MILLISECONDS = 60_000; // How long the browser has to begin saving.

/** Hold the file that is chosen or dropped for a form, and give a way to get it. `onChange` gets it and the last. */
export function holdFile(form, onChange) {
  const box = find(".drop", form);
  const input = find("input", box);
  let held = null;
  input.addEventListener("change", () => {
    const [file] = input.files;
    input.value = ""; // Or choosing the same file again, once it is corrected, would be no change.
    if (file) give(box, file);
  });
  box.addEventListener("file", ({ detail: file }) => {
    const before = held;
    held = file;
    find("strong", box).textContent = file.name;
    find(".button", box).textContent = "Choose another";
    onChange(file, before);
  });
  return () => {
    if (!held) throw new Error("Choose a file first.");
    return held;
  };
}

export function give(box, file) {
  box.dispatchEvent(new CustomEvent("file", { detail: file }));
}

/** A file dropped beside the boxes goes to the page's first. Left alone, the browser would open it in our place. */
export function catchDrops() {
  const boxFor = (event) => event.target.closest?.("form")?.querySelector(".drop") ?? find(".drop");
  const highlight = (chosen) => findAll(".drop").forEach((box) => box.classList.toggle("over", box === chosen));
  const carriesFiles = (event) => event.dataTransfer.types.includes("Files");

  document.addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    highlight(boxFor(event));
  });
  document.addEventListener("dragleave", () => highlight(null));
  document.addEventListener("drop", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    highlight(null);
    const box = boxFor(event);
    const [file] = event.dataTransfer.files;
    if (!box || !file || find("input:disabled", box)) return;
    box.scrollIntoView({ block: "nearest" });
    give(box, file);
  });
}

export async function download(response, name) {
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MILLISECONDS);
}

export const stem = (file) => file.name.replace(/(\.\w+)?(\.gz)?$/, "");

/** The controls that say how a form's file is laid out: its sheet, header row, decimal mark and encoding. */
export const layoutControls = (form) => findAll(".layout [name]", form);

/** Those that are set, as fields of an upload. */
export function layoutOf(form) {
  return Object.fromEntries(layoutControls(form).filter(({ value }) => value).map(({ name, value }) => [name, value]));
}
