// One flow of a run, with its steps. Those in `opened` start with their detail showing.

import { fill, h, statusMark } from "../core/dom.js";
import { duration } from "../core/format.js";
import { project } from "../core/project.js";
import { link } from "../core/router.js";
import { isFailure, Tally } from "../core/steps.js";
import { pagedList } from "./paged.js";
import { runningRow, stepRow } from "./step-row.js";

export class FlowGroup {
  tally = new Tally();
  #card = null;
  #current = undefined;
  #mayBePartial = false;
  #isStale = true;
  #tail = h("div");

  constructor({ flow, file, iteration }, opened) {
    Object.assign(this, { flow, file, iteration });
    this.list = pagedList("div", (step) => stepRow(step, { open: opened.has(step) }), { pinned: isFailure });
  }

  add(step) {
    if (isFailure(step) && this.#card) this.#card.open = true;
    this.tally.add(step);
    this.#isStale = true;
  }

  element(open) {
    this.#card = h("details.card.group", { open, ontoggle: () => this.#draw() }, h("summary"), h("div", this.list.element, this.#tail));
    this.#draw();
    return this.#card;
  }

  get status() {
    return this.#mayBePartial ? this.tally.statusSoFar : this.tally.status;
  }

  update(current, mayBePartial) {
    if (!this.#isStale && current?.step === this.#current?.step && mayBePartial === this.#mayBePartial) return;
    [this.#current, this.#mayBePartial, this.#isStale] = [current, mayBePartial, false];
    if (this.#card) this.#draw();
  }

  #draw() {
    const { flow, file, iteration, tally } = this;
    const isListed = project.flows?.some(({ path }) => path === file);
    fill(
      this.#card.firstChild,
      statusMark(this.#current ? "running" : this.status),
      h("span.name", flow, iteration && ` (iteration ${iteration})`),
      h("span.about", isListed ? h("a", { href: link("flow", { path: file }) }, file) : file !== flow && file),
      h("span.time", h("span.when-wide", tally.steps.length > 0 && `${tally} · `), duration(tally.durationMs)),
    );
    if (!this.#card.open) return;
    this.#card.style.setProperty("--longest", tally.longest || 1);
    this.list.set(tally.steps);
    fill(this.#tail, this.#current && runningRow(this.#current));
  }
}
