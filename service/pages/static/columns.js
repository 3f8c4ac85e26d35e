// The look at a table's columns: how each would be read, and the controls that change that.

import { firstSentence, forThePage } from "./advice.js";
import { element, find, findAll } from "./dom.js";
import { counted, whole } from "./wording.js";

const TYPES = { number: "Number", category: "Category", date: "Date" };
const LEFT_OUT_UNASKED = ["identifier", "empty_column"];
const BY_ROLE = { target: "The column to predict.", splitter: "Decides which rows are held out." };
// These notes would only repeat what the row shows.
const BY_NOTE = { date: "", imputed: "", identifier: "", codes: "Its name is that of a code." };

export class Columns {
  #body = find("#columns tbody");
  /** By column, what the user chose: `use`, `type` and `gaps`. */
  #choices = new Map();
  /** The columns that the service leaves out unless it is told otherwise. */
  #leftOut = new Set();

  constructor(onChange) {
    this.#body.addEventListener("change", ({ target: control }) => {
      const { column } = control.closest("tr").dataset;
      const value = control.type === "checkbox" ? control.checked : control.value;
      this.#choices.set(column, { ...this.#choices.get(column), [control.dataset.choice]: value });
      onChange();
    });
  }

  get #names() {
    return [...this.#body.rows].map((row) => row.dataset.column);
  }

  reset() {
    this.#choices.clear();
    this.#leftOut.clear();
    this.#body.replaceChildren();
  }

  /** The choices as fields of /columns and /train. The columns that are `taken`, as the target is, are no features. */
  fields(taken) {
    const choice = (name) => this.#choices.get(name) ?? {};
    const gapCodes = (name) => choice(name).gaps.split(";").map((code) => code.trim()).filter(Boolean);
    const names = this.#names;
    const free = names.filter((name) => !taken.includes(name));
    const fields = {
      categorical: names.filter((name) => choice(name).type === "category"),
      numeric: free.filter((name) => choice(name).type === "number"),
      gaps: Object.fromEntries(names.filter((name) => choice(name).gaps).map((name) => [name, gapCodes(name)])),
    };
    // A column that the service would leave out is used only if `features` lists it, with all the others.
    if (free.some((name) => choice(name).use && this.#leftOut.has(name))) {
      return { ...fields, features: free.filter((name) => choice(name).use ?? !this.#leftOut.has(name)) };
    }
    return { ...fields, exclude: free.filter((name) => choice(name).use === false) };
  }

  /** Rows are changed in place, so that a control in use keeps its focus and its text. */
  show(columns, target, heldOutBy) {
    if (JSON.stringify(this.#names) !== JSON.stringify(columns.map((column) => column.name))) {
      this.#body.replaceChildren(...columns.map((column) => newRow(column.name)));
    }
    columns.forEach((column, place) => {
      const { name } = column;
      const choice = this.#choices.get(name) ?? {};
      if (LEFT_OUT_UNASKED.includes(column.reason)) this.#leftOut.add(name);
      else if (column.used && !choice.use) this.#leftOut.delete(name);
      const row = this.#body.rows[place];
      showReading(row, column, choice);
      showRole(row, column, roleOf(column, choice, target, heldOutBy));
    });
    summarise([...this.#body.rows]);
  }
}

function newRow(name) {
  const row = find("#column-row").content.firstElementChild.cloneNode(true);
  row.dataset.column = name;
  find(".name", row).textContent = name || "(no name)";
  for (const control of findAll("[data-choice]", row)) control.ariaLabel += `: ${name}`;
  return row;
}

function showReading(row, column, choice) {
  const [type, gaps] = [find("[data-choice=type]", row), find("[data-choice=gaps]", row)];
  const found = new Option(choice.type ? "As found" : (TYPES[column.type] ?? "–"), "");
  const others = ["number", "category"].filter((each) => choice.type || each !== column.type);
  type.replaceChildren(found, ...others.map((each) => new Option(TYPES[each], each)));
  type.value = choice.type ?? "";
  if (gaps !== document.activeElement) gaps.value = choice.gaps ?? "";
  find(".values", row).replaceChildren(...column.values.map((value) => element("span", {}, String(value))));
  find(".distinct", row).textContent = whole(column.distinct);
  find(".gaps", row).textContent = whole(column.gaps);
}

function roleOf(column, choice, target, heldOutBy) {
  if (column.name === target) return "target";
  if (column.name === heldOutBy) return "splitter";
  return choice.use !== false && (column.used || column.reason === "invalid_data") ? "feature" : "unused";
}

function showRole(row, column, role) {
  const use = find("[data-choice=use]", row);
  const isFaulty = column.reason === "invalid_data" && ["feature", "target"].includes(role);
  use.checked = role === "feature";
  use.disabled = role in BY_ROLE;
  row.className = isFaulty ? "faulty" : role;
  find(".remark", row).textContent = isFaulty ? forThePage(column.detail) : (BY_ROLE[role] ?? remarkOn(column));
}

/** The controls are right beside it, so a remark needs no remedy. */
function remarkOn({ reason, detail, notes }) {
  if (reason === "excluded") return "Left out.";
  const messages = notes.map(({ code, message }) => BY_NOTE[code] ?? message);
  return [detail, ...messages].filter(Boolean).map(firstSentence).join(" ");
}

/** One line on the whole table, as the row that matters may be scrolled out of sight. */
function summarise(rows) {
  const used = rows.filter((row) => find("[data-choice=use]", row).checked);
  const faulty = rows.filter((row) => row.className === "faulty");
  const link = (row) => {
    const onclick = () => find("[data-choice=gaps]", row).focus();
    return element("button", { type: "button", className: "small", onclick }, row.dataset.column);
  };
  find("#columns-used").textContent = `It would learn from ${counted(used.length, "column")}.`;
  find("#columns-faulty").hidden = !faulty.length;
  find("#columns-faulty span").replaceChildren(...faulty.map(link));
}
