// One run, live if this server started it and otherwise from history. Flows that failed come first.

import { followRun, send } from "../core/api.js";
import { button, fill, h, icon } from "../core/dom.js";
import { plural } from "../core/format.js";
import { MAIN_ACTION } from "../core/keys.js";
import { announce, project, runFlows, watch } from "../core/project.js";
import { link } from "../core/router.js";
import { entryOf, isFailure, markHistory, Tally } from "../core/steps.js";
import { FlowGroup } from "../parts/flow-group.js";
import { action, problemList } from "../parts/notices.js";
import { pagedList } from "../parts/paged.js";
import { verdict } from "../parts/verdict.js";

const FAILURES_OPENED = 5;
const FLOWS_OPENED = 5;

export async function runView(main, { id = "" }, signal) {
  const followHistory = await markHistory(signal);
  const board = new Board(id, signal);
  for await (const progress of followRun(id, signal)) {
    if (progress.about) fill(main, board.element);
    board.take(progress);
  }
  // Another process may still be adding to it.
  if (!board.about.stored) return;
  await followHistory(board.tally.steps, (steps) => {
    const own = steps.filter((step) => step.runId === id);
    if (own.length) board.take({ steps: own });
  });
}

/** Green for "all flows" would be misleading without this. */
function leftOut() {
  const broken = (project.flows ?? []).filter((flow) => flow.error).length;
  return broken > 0 && ["Not part of this run: ", h("a", { href: link("flows") }, plural(broken, "file")), " that cannot be loaded."];
}

class Board {
  about = {};
  tally = new Tally();
  running = [];
  #groups = new Map();
  #opened = new Set();
  #notes = h("div.stack");
  #list = pagedList("div.stack", (group) => group.element(this.#isFew() || isFailure(group.tally)), { size: 50 });

  constructor(id, signal) {
    const cancel = action(async () => {
      await send("POST", `runs/${encodeURIComponent(id)}/cancel`);
      fill(this.cancel, "Skip the clean-up too");
    });
    this.cancel = button("Cancel", cancel);
    this.again = button("", action(() => runFlows(this.about.paths)), { className: "primary", ...MAIN_ACTION });
    watch("environments", () => this.#labelAgain(), signal);
    this.verdict = verdict([this.cancel, this.again]);
    this.element = h("div.page", this.verdict.element, this.#notes, this.#list.element);
  }

  get flowCount() {
    return [...this.#groups.values()].filter((group) => group.file !== "").length;
  }

  take({ about = this.about, steps, running = [], warnings = [], outcome = this.outcome }) {
    Object.assign(this, { about, running, outcome });
    for (const step of steps) {
      this.tally.add(step);
      if (isFailure(step) && this.#opened.size < FAILURES_OPENED) this.#opened.add(step);
      this.#groupOf(step).add(step);
    }
    const current = new Map(running.map((step) => [this.#groupOf(step), step]));
    const groups = [...this.#groups.values()];
    if (!about.problems?.length) this.#list.set(groups.sort((a, b) => isFailure(b.tally) - isFailure(a.tally)));
    for (const group of groups) group.update(current.get(group));
    const advice = [...warnings, about.paths?.length > 1 && leftOut()].filter(Boolean);
    fill(this.#notes, about.problems?.length > 0 && problemList(about.problems), advice.map((text) => h("p.advice", text)));
    this.verdict.update(this);
    this.cancel.hidden = Boolean(outcome || about.stored);
    // A stored run may have had variables, data or an environment that history does not record.
    this.again.hidden = !outcome || !about.paths;
    this.#labelAgain();
    if (outcome && !about.stored) this.#rememberVerdicts();
  }

  #isFew() {
    return (this.about.paths?.length ?? this.#groups.size) <= FLOWS_OPENED;
  }

  #groupOf(step) {
    return entryOf(this.#groups, JSON.stringify([step.file, step.flow, step.iteration]), () => new FlowGroup(step, this.#opened));
  }

  #labelAgain() {
    const isSame = (this.about.chosenEnv ?? "") === project.env;
    fill(this.again, icon("play"), isSame ? "Run again" : `Run in ${project.env || "the default environment"}`);
  }

  #rememberVerdicts() {
    for (const { file, tally } of this.#groups.values()) project.verdicts.set(file, tally.status);
    announce("verdicts");
  }
}
