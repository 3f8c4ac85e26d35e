// The training form's choices about one table: what to predict, from which columns, and which rows to test on.

import { Columns } from "./columns.js";
import { element, offer } from "./dom.js";

const LATEST_SHARE = 0.2; // Held out when testing on the latest rows.

export class Choices {
  /** The columns as /columns last gave them. */
  #columns = [];
  #isEventChosen = false;

  /** `onChange` is called for each choice that bears on how the table is read. */
  constructor(form, onChange) {
    this.controls = form.elements;
    this.grid = new Columns(onChange);
    for (const name of ["target", "date_order", "validation", "algorithm"]) {
      this.controls[name].addEventListener("change", onChange);
    }
    this.controls.target.addEventListener("change", () => (this.#isEventChosen = false));
    this.controls.positive.addEventListener("change", () => (this.#isEventChosen = true));
  }

  get areForATable() {
    return this.#columns.length > 0;
  }

  /** Whether a table is the one that the choices were made for, corrected: it has the target, and most columns. */
  suit({ columns }) {
    const names = new Set(columns.map((column) => column.name));
    const shared = this.#columns.filter((column) => names.has(column.name));
    const { value: target } = this.controls.target;
    return (!target || names.has(target)) && shared.length > Math.max(names.size, this.#columns.length) / 2;
  }

  reset() {
    const { target, validation, date_order: dateOrder } = this.controls;
    target.value = validation.value = dateOrder.value = "";
    this.#isEventChosen = false;
    this.grid.reset();
  }

  /** Offer a table's columns. The choices that still apply stay. */
  show({ columns, likely_target: likelyTarget }) {
    const { target } = this.controls;
    const options = columns.map(({ name }) => new Option(name || "(no name)", name));
    this.#columns = columns;
    offer(target, [new Option("Choose a column", ""), ...options], likelyTarget ?? "");
    this.#offerValidation();
    this.grid.show(columns, target.value, this.#heldOutBy());
  }

  /** Unless the user chose, the event is that of the model which holds the name, or else the second class. */
  offerEvents(holder) {
    const { target, positive } = this.controls;
    const classes = this.#columns.find((column) => column.name === target.value)?.classes ?? [];
    const events = classes.length === 2 ? classes.map(String) : [];
    const inherited = holder?.target === target.value && events.find((label) => label === String(holder.positive));
    if (!this.#isEventChosen) positive.value = "";
    offer(positive, events.map((label) => new Option(label, label)), inherited || events[1]);
    positive.closest("label").hidden = !events.length;
  }

  /** The fields that /columns and /train share. */
  readingFields() {
    const { target, date_order: dateOrder, algorithm } = this.controls;
    return {
      ...this.grid.fields([target.value, this.#heldOutBy()]),
      target: target.value || undefined,
      date_order: dateOrder.value || undefined,
      algorithm: algorithm.value,
    };
  }

  trainingFields() {
    const { positive, validation } = this.controls;
    return {
      ...this.readingFields(),
      positive: positive.value || undefined,
      validation: validation.value || undefined,
    };
  }

  #heldOutBy() {
    const { order_by: order, group_by: group } = JSON.parse(this.controls.validation.value || "{}");
    return order ?? group;
  }

  #offerValidation() {
    const { target, validation } = this.controls;
    const others = this.#columns.filter((column) => column.name !== target.value);
    const datesFirst = others.toSorted((one, other) => (other.type === "date") - (one.type === "date"));
    const group = (label, columns, scheme) => {
      const options = columns.map(({ name }) => new Option(`${label} ${name}`, JSON.stringify(scheme(name))));
      return element("optgroup", { label }, ...options);
    };
    const ordered = datesFirst.filter((column) => column.type !== "category");
    offer(validation, [
      new Option("Rows held out at random", ""),
      group("The latest rows by", ordered, (name) => ({ holdout: LATEST_SHARE, order_by: name })),
      group("Whole groups of", others, (name) => ({ group_by: name })),
    ]);
  }
}
