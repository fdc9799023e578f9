// The steps that history holds of one run, for History and Live.

import { get } from "../core/api.js";
import { fill, folded, h, statusMark } from "../core/dom.js";
import { moment, plural } from "../core/format.js";
import { link } from "../core/router.js";
import { isFailure, isRefusal, Tally } from "../core/steps.js";
import { pagedList } from "./paged.js";
import { stepRow } from "./step-row.js";

export class RunCard {
  tally = new Tally();
  flows = new Set();
  // "unknown" or "failed" while steps that are not loaded may have failed, or did.
  unseen = null;
  isActive = false;
  // The status of the whole run, which the server knows of those that it started and of those whose end is recorded.
  verdict = undefined;
  #summary = null;
  #list = pagedList("div", (step) => stepRow(step, { withFlow: this.flows.size > 1 }), { size: 20, pinned: isFailure, fromEnd: true });

  add(step) {
    this.tally.add(step);
    this.flows.add(step.flow);
  }

  get status() {
    const { tally, verdict } = this;
    if (isFailure(tally)) return tally.status;
    if (this.unseen === "failed" || isRefusal(tally.steps[0])) return "failed";
    if (verdict) return verdict === "passed" ? tally.status : verdict;
    return this.isActive ? "running" : (this.unseen ?? tally.statusSoFar);
  }

  element(open) {
    this.#summary = h("summary");
    const card = folded("details.card.group", this.#summary, () => this.#steps(), open);
    this.update();
    return card;
  }

  update() {
    if (!this.#summary) return;
    const { tally, flows } = this;
    const steps = this.#sorted();
    const [first] = steps;
    const title = first.source === "single" && first.url ? `${first.method} ${first.url}` : first.flow;
    fill(
      this.#summary,
      statusMark(this.status),
      h("span.name", flows.size > 1 ? plural(flows.size, "flow") : title),
      first.label && h("a.chip", { href: link("history", { label: first.label }) }, first.label),
      first.replayed && h("span.chip", "replayed"),
      h("span.about", String(tally), this.#caveat()),
      h("span.time", moment(first.startedAt)),
      first.runId && first.source !== "single" && h("a.open", { href: link("run", { id: first.runId }) }, "Open run"),
    );
    if (this.#list.element.parentNode) this.#steps();
  }

  #caveat() {
    if (isFailure(this.tally)) return "";
    if (this.unseen === "failed") return "; a step that is not shown failed";
    return { incomplete: "; some files could not be run", unconfirmed: "; end not recorded" }[this.status];
  }

  #sorted() {
    return this.tally.steps.sort((a, b) => (a.startedAt > b.startedAt) - (a.startedAt < b.startedAt) || a.order - b.order);
  }

  #steps() {
    this.#list.element.style.setProperty("--longest", this.tally.longest || 1);
    return this.#list.set(this.#sorted());
  }
}

/** A page of history may hold only the passing part of a run, so the server is asked about the rest. */
export async function judgeUnseen(cards, since, signal) {
  const undecided = [...cards].filter(([, card]) => card.unseen === "unknown");
  if (!undecided.length) return;
  const failed = new Set(await get("history/failed-runs", { since }, signal));
  for (const [id, card] of undecided) {
    card.unseen = failed.has(id) ? "failed" : null;
    card.update();
  }
}
