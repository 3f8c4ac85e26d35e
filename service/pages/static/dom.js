// Small helpers for the page. Text only ever goes in as text.

import { forThePage } from "./advice.js";

export const find = (selector, within = document) => within.querySelector(selector);
export const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const hint = (text) => element("p", { className: "hint" }, text);

export function tableRow(name, ...cells) {
  const heading = element("th", { scope: "row" }, name);
  return element("tr", {}, heading, ...cells.map((cell) => element("td", {}, cell)));
}

/** A bar that covers `length` of its track from `start`, both as shares. */
export function bar(start, length, kind) {
  const fill = element("span", { className: kind });
  Object.assign(fill.style, { marginLeft: `${100 * start}%`, width: `${100 * length}%` });
  return element("div", { className: "bar" }, fill);
}

/** Replace a menu's options, and keep its choice if that is still among them. */
export function offer(select, options, otherwise = "") {
  const chosen = select.value;
  select.replaceChildren(...options);
  const isOffered = [...select.options].some((option) => option.value === chosen);
  select.value = chosen && isOffered ? chosen : otherwise;
}

/** Show a message in the alert within `place`, or clear it. */
export function alertIn(place, message = "") {
  const alert = find(".error", place);
  alert.textContent = forThePage(message);
  if (message) alert.scrollIntoView({ block: "nearest" });
}

const running = new WeakMap();

/** Run `work`, with `place` marked as busy, and show there what goes wrong. */
export async function attempt(place, work) {
  const count = (change) => {
    running.set(place, (running.get(place) ?? 0) + change);
    place.ariaBusy = running.get(place) ? "true" : null;
  };
  alertIn(place);
  count(+1);
  try {
    await work();
  } catch (error) {
    alertIn(place, error.message);
  } finally {
    count(-1);
  }
}

export function onSubmit(form, work) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!form.ariaBusy) attempt(form, work);
  });
}

/** Guards against late answers. Each call begins a turn, and gives a test of whether that turn is still the last. */
export function turns() {
  let last = 0;
  return () => {
    const turn = ++last;
    return () => turn === last;
  };
}
