// One flow of a run, or one row of it, with its steps. Those in `opened` start with their detail showing.

import { fill, h, statusMark } from "../core/dom.js";
import { clip, duration } from "../core/format.js";
import { project } from "../core/project.js";
import { link } from "../core/router.js";
import { countsText, isFailure } from "../core/runs.js";
import { pagedList } from "./paged.js";
import { runningRow, stepRow } from "./step-row.js";

const WORST_FIRST = ["error", "failed", "interrupted", "passed"];

export class FlowGroup {
  #steps = [];
  #counts = {};
  #durationMs = 0;
  #longestMs = 0;
  #row = undefined;
  #card = null;
  #running = [];
  #mayBePartial = false;
  #isStale = true;
  #tail = h("div");

  constructor({ flow, file, iteration }, opened) {
    Object.assign(this, { flow, file, iteration });
    this.list = pagedList("div", (step) => stepRow(step, { open: opened.has(step) }), { pinned: isFailure });
  }

  add(step) {
    if (isFailure(step) && this.#card) this.#card.open = true;
    this.#steps.push(step);
    this.#counts[step.status] = (this.#counts[step.status] ?? 0) + 1;
    this.#durationMs += step.durationMs ?? 0;
    this.#longestMs = Math.max(this.#longestMs, step.durationMs ?? 0);
    this.#isStale = true;
  }

  /** Its names and values, as pairs. */
  setRow(row) {
    this.#row = row;
    this.#isStale ||= Boolean(row);
  }

  element(open) {
    this.#card = h("details.card.group", { open, ontoggle: () => this.#draw() }, h("summary"), h("div", this.list.element, this.#tail));
    this.#draw();
    return this.#card;
  }

  get isBeingRead() {
    return Boolean(this.#card?.open && this.#card.isConnected && this.#card.querySelector(".step[open]"));
  }

  get status() {
    const status = WORST_FIRST.find((each) => this.#counts[each]) ?? "skipped";
    return status === "passed" && this.#mayBePartial ? "unconfirmed" : status;
  }

  /** In a run that has no recorded end, any flow `mayBePartial`. */
  update(running, mayBePartial) {
    if (!this.#isStale && !running.length && !this.#running.length && mayBePartial === this.#mayBePartial) return;
    [this.#running, this.#mayBePartial, this.#isStale] = [running, mayBePartial, false];
    if (this.#card) this.#draw();
  }

  #draw() {
    const { flow, file, iteration } = this;
    const isListed = project.flows?.some(({ path }) => path === file);
    const values = this.#row?.map(([name, value]) => `${name}: ${clip(value, 200)}`).join(", ");
    fill(
      this.#card.firstChild,
      statusMark(this.#running.length ? "running" : this.status),
      h("span.name", flow, iteration && ` (iteration ${iteration})`),
      h("span.about", { title: values }, values ?? (isListed ? h("a", { href: link("flow", { path: file }) }, file) : file !== flow && file)),
      h("span.time", h("span.when-wide", this.#steps.length > 0 && `${countsText(this.#counts)} · `), duration(this.#durationMs)),
    );
    if (!this.#card.open) return;
    this.#card.style.setProperty("--longest", this.#longestMs || 1);
    this.list.set(this.#steps);
    fill(this.#tail, this.#running.map(runningRow));
  }
}
