// Small helpers for the page. Text only ever goes in as text.

export const find = (selector, within = document) => within.querySelector(selector);
export const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const percent = (share) => (share === null ? "–" : `${(100 * share).toFixed(1)}%`);
export const whole = (count) => count.toLocaleString("en");

/** Run `work`, and show what goes wrong in the alert within `place`. */
export async function attempt(place, work) {
  const alert = find(".error", place);
  alert.textContent = "";
  place.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    alert.textContent = error.message;
    alert.scrollIntoView({ block: "nearest" });
  } finally {
    place.ariaBusy = null;
  }
}

export function onSubmit(form, work) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!form.ariaBusy) attempt(form, work);
  });
}

/** Let the whole of a file input's label take a dropped file. */
export function acceptDrops(input) {
  const zone = input.closest(".drop");
  for (const type of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type === "drop" && event.dataTransfer.files.length) choose(input, event.dataTransfer.files[0]);
    });
  }
}

export function choose(input, file, { quietly = false } = {}) {
  const transfer = new DataTransfer();
  transfer.items.add(file);
  input.files = transfer.files;
  if (!quietly) input.dispatchEvent(new Event("change"));
}

export async function download(response, name) {
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const stem = (file) => file.name.replace(/(\.\w+)?(\.gz)?$/, "");
