// One run, live if this server started it and otherwise from history. Flows that failed come first.

import { followRun, send } from "../core/api.js";
import { button, fill, h, icon } from "../core/dom.js";
import { plural } from "../core/format.js";
import { MAIN_ACTION } from "../core/keys.js";
import { announce, noteVerdict, project, runFlows, watch } from "../core/project.js";
import { entryOf, isFailure, markHistory, Tally } from "../core/steps.js";
import { brokenList } from "../parts/broken.js";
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
    if (progress.about) fill(main, board.begin(progress.about));
    board.take(progress);
  }
  // Another process may still be adding to it.
  if (!board.about.stored) return;
  await followHistory(board.tally.steps, (steps, verdicts) => {
    const own = steps.filter((step) => step.runId === id);
    if (own.length) board.take({ steps: own });
    else if (verdicts[id] && !board.outcome.status) board.take({ steps: [], outcome: { status: verdicts[id] } });
  });
}

function faults({ problems = [], leftOut = [] }) {
  if (problems.length) return problemList(problems);
  return leftOut.length > 0 && [h("h2", `Not run: ${plural(leftOut.length, "file")} that cannot be loaded`), brokenList(leftOut)];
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
    this.again = button("", action(() => runFlows(this.about.paths, this.about.tag)), { className: "primary", ...MAIN_ACTION });
    watch("environments", () => this.#labelAgain(), signal);
    this.verdict = verdict([this.cancel, this.again]);
  }

  begin(about) {
    this.about = about;
    return h("div.page", this.verdict.element, h("div.stack", faults(about)), this.#notes, this.#list.element);
  }

  get flowCount() {
    return [...this.#groups.values()].filter((group) => group.file !== "").length;
  }

  take({ steps, running = [], warnings = [], outcome = this.outcome }) {
    const { about } = Object.assign(this, { running, outcome });
    for (const step of steps) {
      this.tally.add(step);
      if (isFailure(step) && this.#opened.size < FAILURES_OPENED) this.#opened.add(step);
      this.#groupOf(step).add(step);
    }
    const current = new Map(running.map((step) => [this.#groupOf(step), step]));
    const groups = [...this.#groups.values()];
    for (const group of groups) group.update(current.get(group), Boolean((about.stored && !outcome?.status) || outcome?.interrupted));
    if (!about.problems?.length) this.#list.set(groups.sort((a, b) => isFailure(b.tally) - isFailure(a.tally)));
    fill(this.#notes, warnings.map((text) => h("p.advice", text)));
    this.verdict.update(this);
    this.cancel.hidden = Boolean(outcome || about.stored);
    // A stored run may have had variables, data or an environment that history does not record.
    this.again.hidden = !outcome || !about.paths;
    this.#labelAgain();
    if (outcome && !about.stored) this.#rememberVerdicts();
  }

  #isFew() {
    return (this.about.flows ?? this.#groups.size) <= FLOWS_OPENED;
  }

  #groupOf(step) {
    return entryOf(this.#groups, JSON.stringify([step.file, step.flow, step.iteration]), () => new FlowGroup(step, this.#opened));
  }

  #labelAgain() {
    const isSame = (this.about.chosenEnv ?? "") === project.env;
    fill(this.again, icon("play"), isSame ? "Run again" : `Run in ${project.env || "the default environment"}`);
  }

  #rememberVerdicts() {
    for (const { file, status } of this.#groups.values()) noteVerdict(this.about, file, status);
    announce("verdicts");
  }
}
