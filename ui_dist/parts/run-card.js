// A run in a list, for History and Live. It opens into its first failures and its latest steps.

import { get } from "../core/api.js";
import { fill, h, statusMark } from "../core/dom.js";
import { moment, number, plural } from "../core/format.js";
import { link } from "../core/router.js";
import { caveats, colourOf, countsText, entryOf, keyOf, stepCount } from "../core/runs.js";
import { pagedList } from "./paged.js";
import { stepRow } from "./step-row.js";

export class RunCard {
  #filters;
  #card = null;
  #drawn = "";
  #steps = new Map();
  #rows = new WeakMap();
  #rest = h("p.hint.remainder");
  #list = pagedList("div", (step) => entryOf(this.#rows, step, () => stepRow(step, { withFlow: this.#hasSeveralFlows(), withRow: true })), { size: Infinity });

  /** `filters` narrow the steps to a `flow`, or to those that `failed`. */
  constructor(filters = {}) {
    this.#filters = filters;
  }

  get isBeingRead() {
    return Boolean(this.#card?.open && this.#card.querySelector(".step[open]"));
  }

  element(open) {
    this.#card ??= h("details.card.group", { open, ontoggle: () => this.update(this.run) }, h("summary"), h("div", this.#list.element, this.#rest));
    this.update(this.run);
    return this.#card;
  }

  update(run) {
    this.run = run;
    // The time is part of it, as it gains a date when the day changes.
    const state = JSON.stringify([run, moment(run.startedAt), this.#card?.open]);
    if (!this.#card || this.#drawn === (this.#drawn = state)) return this;
    fill(this.#card.firstChild, heading(run));
    if (this.#card.open) this.#loadSteps(state).catch(() => (this.#drawn = ""));
    return this;
  }

  #hasSeveralFlows() {
    return !this.#filters.flow && this.run.flowCount > 1;
  }

  async #loadSteps(state) {
    const { runId, counts } = this.run;
    const latest = await get(`runs/${encodeURIComponent(runId ?? "")}/steps`, this.#filters);
    if (state !== this.#drawn) return;
    // A step that is open stays, however many come after it.
    const kept = [...this.#steps].filter(([, step]) => this.#rows.get(step)?.open);
    const given = latest.map((step) => [JSON.stringify(keyOf(step)), step]).map(([key, step]) => [key, this.#steps.get(key) ?? step]);
    this.#steps = new Map([...kept, ...given]);
    const steps = [...new Set([...given, ...kept].map(([, step]) => step))].sort((a, b) => (a.startedAt > b.startedAt) - (a.startedAt < b.startedAt));
    this.#list.element.style.setProperty("--longest", Math.max(1, ...steps.map((step) => step.durationMs ?? 0)));
    this.#list.set(steps);
    const left = stepCount(counts) - steps.length;
    fill(this.#rest, left > 0 && h("a", { href: link("run", { id: runId }) }, `${number(left)} more in the whole run`));
  }
}

function heading(run) {
  const { runId, label, source, request, environments = [] } = run;
  const tally = request ? (request.httpStatus ?? request.reason) : countsText(run.counts);
  return [
    statusMark(colourOf(run)),
    h("span.name", title(run)),
    label && h("a.chip", { href: link("history", { label }) }, label),
    [...environments, run.replayed && "replayed", (source === "load" || source === "fuzz") && source].map((text) => text && h("span.chip.plain", text)),
    h("span.about", [run.overview ?? tally, ...caveats(run)].filter(Boolean).join("; ")),
    h("span.time", moment(run.startedAt)),
    runId && source !== "single" && h("a.open", { href: link("run", { id: runId }) }, "Open run"),
  ];
}

function title({ request, name, plannedFlows = 0, rows, source }) {
  if (request?.url) return `${request.method} ${request.url}`;
  if (source === "fuzz") return "Fuzzing";
  return (name ?? plural(plannedFlows, "flow")) + (rows ? `, ${plural(rows, "row")}` : "");
}

/** Gives the cards of `runs`, in their order. `cards` holds them by id, from one call to the next. */
export function updateCards(cards, runs, filters) {
  const current = runs.map((run) => entryOf(cards, run.runId, () => new RunCard(filters)).update(run));
  const listed = new Set(current);
  for (const [id, card] of cards) {
    if (listed.has(card)) continue;
    if (card.isBeingRead) current.push(card);
    else cards.delete(id);
  }
  return current;
}
