// The front page's form: from a file, through a look at its columns and a background fit, to the report.

import { call, send, upload } from "./api.js";
import { Choices } from "./choices.js";
import { attempt, find, offer, turns } from "./dom.js";
import { give, holdFile, layoutControls, layoutOf } from "./files.js";
import { followFit, hasFitUnderWay, startFit } from "./job.js";
import { Naming } from "./naming.js";
import { counted } from "./wording.js";

const EXAMPLE = { file: "loans.csv", target: "default" };

export function startTraining() {
  const training = new TrainingForm(find("#train"));
  find("#models").addEventListener("click", ({ target }) => target.id === "example" && training.tryExample());
  if (hasFitUnderWay()) training.whileLocked(followFit);
}

class TrainingForm {
  /** What has changed that may give other columns, and is yet to be read: "file", "layout" or null. */
  #unread = null;
  /** Settles when the latest reading ends, with whether it worked. */
  #reading = Promise.resolve(false);
  #begin = turns();

  constructor(form) {
    this.form = form;
    this.choices = new Choices(form, () => this.#read());
    this.naming = new Naming(form, (holder) => this.choices.offerEvents(holder));
    this.file = holdFile(form, (file, before) => {
      // Without a header all tables have the same columns, so only its name can show a file to be a correction.
      if (form.elements.header.value === "false" && file.name !== before?.name) form.elements.header.value = "";
      this.#read("file");
    });
    for (const control of layoutControls(form)) control.addEventListener("change", () => this.#read("layout"));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#train();
    });
  }

  tryExample() {
    attempt(this.form, async () => {
      const table = await (await send("GET", `/static/${EXAMPLE.file}`)).blob();
      give(find(".drop", this.form), new File([table], EXAMPLE.file));
      await this.#reading;
      this.form.elements.target.value = EXAMPLE.target;
      this.#read();
      await this.#train();
    });
  }

  /** Run `work` with the controls off, so that what the form shows stays what is being trained. */
  async whileLocked(work) {
    find("#controls").disabled = true;
    await attempt(this.form, work);
    find("#controls").disabled = false;
  }

  async #train() {
    if (!(await this.#reading)) return this.#read(); // Which says again what is wrong.
    await attempt(this.form, async () => {
      await this.naming.refresh(); // Someone may have taken the name since the file was read.
      if (find("#controls").disabled || !this.form.reportValidity()) return;
      const fields = { ...layoutOf(this.form), ...this.choices.trainingFields(), ...this.naming.fields() };
      await this.whileLocked(() => startFit(upload(this.file(), fields)));
    });
  }

  /** Read the file as the form now says, and show the outcome unless a later reading has begun. */
  #read(changed = this.#unread) {
    const isLast = this.#begin();
    let worked = false;
    this.#unread = changed;
    find("#layout").hidden = false;
    find("#table-size").textContent = "Reading the table…";
    const reading = attempt(this.form, async () => {
      try {
        const table = await (changed ? this.#lookAfresh(isLast) : this.#look(this.choices.readingFields()));
        if (isLast()) this.#show(table);
        worked = true;
      } catch (error) {
        if (!isLast()) return;
        find("#table-size").textContent = "";
        find("#choices").hidden = Boolean(this.#unread); // They would be those of the table before.
        throw error;
      }
    });
    this.#reading = reading.then(() => (isLast() ? worked : this.#reading));
  }

  #look(fields = {}) {
    return call("POST", "/columns", upload(this.file(), { ...layoutOf(this.form), ...fields }));
  }

  /** Keep the choices for the same table, and start afresh for another. Either way, say so. */
  async #lookAfresh(isLast) {
    const [table] = await Promise.all([this.#lookWithoutChoices(isLast), this.naming.refresh()]);
    if (!isLast()) return null;
    const isSame = this.choices.suit(table);
    const outcome = isSame ? "Your choices are kept." : "This is another table, so your choices were reset.";
    find("#carried").textContent = this.choices.areForATable ? outcome : "";
    this.#unread = null;
    if (isSame) {
      this.choices.show(table);
      return this.#look(this.choices.readingFields());
    }
    this.choices.reset();
    this.naming.nameAfter(this.file());
    return table;
  }

  /** The layout that was chosen for one file holds for its correction, but not for another table. */
  async #lookWithoutChoices(isLast) {
    const controls = layoutControls(this.form);
    if (this.#unread === "file" && controls.some((control) => control.value)) {
      const asBefore = await this.#look().catch(() => null);
      if (!isLast() || (asBefore && this.choices.suit(asBefore))) return asBefore;
      for (const control of controls) control.value = "";
    }
    return this.#look();
  }

  #show(table) {
    const { sheet, header } = this.form.elements;
    const asFound = (value) => (value ? `As found: ${value}` : "As found");
    const sheets = table.sheets.map((name) => new Option(name, name));
    offer(sheet, [new Option(asFound(!sheet.value && table.sheet), ""), ...sheets]);
    sheet.closest("label").hidden = sheets.length < 2;
    header.options[0].text = asFound(!header.value && table.header);
    find("#table-size").textContent = `${counted(table.rows, "row")}, ${counted(table.columns.length, "column")}.`;
    this.choices.show(table);
    this.choices.offerEvents(this.naming.holder);
    find("#choices").hidden = false;
  }
}
