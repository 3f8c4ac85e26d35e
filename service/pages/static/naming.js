// The new model's name. One that is taken needs a decision, which holds only for that name and that table.

import { call } from "./api.js";
import { find } from "./dom.js";
import { stem } from "./files.js";

const LONGEST_NAME = 64;
const ROOM_FOR_A_NUMBER = 4;
const PROMOTE = { "if-fit": undefined, never: false, always: true };

export class Naming {
  #models = [];
  #file = null;

  /** `onChange` is called with the model that holds the name, if any. */
  constructor(form, onChange) {
    this.onChange = onChange;
    this.name = form.elements.name;
    this.decision = form.elements.promote;
    this.name.addEventListener("input", () => this.rename(this.name.value));
    find("#free-name").addEventListener("click", () => this.rename(this.#freeName()));
  }

  /** Start afresh, for another table. Another sheet of the same file keeps the name, but not the decision. */
  nameAfter(file) {
    if (file === this.#file) return this.rename(this.name.value);
    this.#file = file;
    const plain = stem(file).normalize("NFKD").replace(/\p{Mark}/gu, "");
    const name = plain.replace(/[^\w.-]+/g, "-").replace(/^[_.-]+|-+$/g, "");
    this.rename(name.slice(0, LONGEST_NAME) || "model");
  }

  rename(name) {
    if (this.name.value !== name) this.name.value = name;
    this.decision.value = "";
    this.#show();
  }

  /** Learn which names are taken now. */
  async refresh() {
    this.#models = (await call("GET", "/models")).models;
    this.#show();
  }

  /** The stored model that has this name, if any. */
  get holder() {
    return this.#holderOf(this.name.value);
  }

  fields() {
    return { name: this.name.value, promote: this.decision.disabled ? undefined : PROMOTE[this.decision.value] };
  }

  #holderOf(name) {
    return this.#models.find((model) => model.name.toLowerCase() === name.toLowerCase());
  }

  #freeName() {
    const base = this.name.value.slice(0, LONGEST_NAME - ROOM_FOR_A_NUMBER);
    let number = 2;
    while (this.#holderOf(`${base}-${number}`)) number++;
    return `${base}-${number}`;
  }

  #show() {
    const { holder } = this;
    this.onChange(holder);
    find("#taken").hidden = this.decision.disabled = !holder;
    if (!holder) return;
    const predicts = holder.target ? ` that predicts ${holder.target}` : "";
    find("#taken-by").textContent = `The name “${holder.name}” is taken by a model${predicts}.`;
    find("#free-name").textContent = `Name this one ${this.#freeName()}`;
  }
}
