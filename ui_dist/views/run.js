// One run, from its start and for as long as it goes on. Flows that failed come first.

import { followRun } from "../core/api.js";
import { fill, h, statusMark } from "../core/dom.js";
import { plural } from "../core/format.js";
import { loadMarks, project, showOwnEnvironment } from "../core/project.js";
import { entryOf, isFailure } from "../core/runs.js";
import { brokenList } from "../parts/broken.js";
import { FlowGroup } from "../parts/flow-group.js";
import { problemList } from "../parts/notices.js";
import { pagedList } from "../parts/paged.js";
import { runButtons } from "../parts/run-buttons.js";
import { sectionList } from "../parts/sections.js";
import { verdict } from "../parts/verdict.js";

const FAILURES_OPENED = 5;
const FLOWS_OPENED = 5;

export async function runView(main, { id = "" }, signal) {
  const board = new Board(id, signal);
  for await (const progress of followRun(id, signal)) {
    board.take(progress);
    if (board.element.parentNode) continue;
    fill(main, board.element);
    const { canRerunFailed, chosenEnv, environments = [] } = progress.run;
    if (canRerunFailed && !chosenEnv && environments.length === 1) showOwnEnvironment(environments[0], signal);
  }
  if (!project.isWatching) loadMarks();
}

function faults({ problems, leftOut }) {
  if (problems.length) return problemList(problems);
  return leftOut.length > 0 && [h("h2", `Not run: ${plural(leftOut.length, "file")} that cannot be loaded`), brokenList(leftOut)];
}

function notStarted(flows, hasRows) {
  const line = ({ name, file, notStarted: rows }) => h("div.line", statusMark("skipped"), h("span.name", name), h("span.about", file), hasRows && h("span.time", plural(rows, "row")));
  return flows.length > 0 && [h("h2", "Not started"), h("div.card", pagedList("div", line, { size: 10 }).set(flows))];
}

class Board {
  // The latest of each thing that the server has said about the run.
  #state = { warnings: [] };
  #groups = new Map();
  #opened = new Set();
  #top = h("div.stack");
  #notes = h("div.stack");
  #bottom = h("div.stack");
  #list = pagedList("div.stack", (group) => group.element(this.#isFew() || isFailure(group)), { size: 50, pinned: (group) => group.isBeingRead });

  constructor(id, signal) {
    this.buttons = runButtons(id, signal);
    this.verdict = verdict(this.buttons.elements);
    this.element = h("div.page", this.verdict.element, this.#top, this.#notes, this.#list.element, this.#bottom);
  }

  take(progress) {
    const state = Object.assign(this.#state, { running: [] }, progress);
    if (progress.leftOut) fill(this.#top, faults(progress));
    for (const step of progress.steps) {
      if (isFailure(step) && this.#opened.size < FAILURES_OPENED) this.#opened.add(step);
      this.#groupOf(step).add(step);
    }
    const running = Map.groupBy(state.running, (step) => this.#groupOf(step));
    if (progress.outcome) this.#finish(progress);
    const groups = [...this.#groups.values()];
    // History does not say which flows of a run without an end have finished.
    const mayBePartial = !state.canCancel && ["running", "killed", "unconfirmed"].includes(state.run.status);
    for (const group of groups) group.update(running.get(group) ?? [], mayBePartial);
    if (!state.problems.length) this.#list.set(groups.sort((a, b) => isFailure(b) - isFailure(a)));
    fill(this.#notes, state.warnings.map((text) => h("p.advice", text)));
    this.verdict.update(state);
    this.buttons.update(state);
  }

  #finish({ flows, sections, run }) {
    const values = new Map(flows.map((flow) => [flow.file, flow.values]));
    for (const group of this.#groups.values()) group.setRow(values.get(group.file)?.[group.iteration]);
    if (sections.length) this.#top.append(sectionList(sections));
    fill(this.#bottom, notStarted(flows.filter((flow) => flow.notStarted), Boolean(run.data)));
  }

  #isFew() {
    const { plannedFlows = 1, rows = 1 } = this.#state.run;
    return plannedFlows * rows <= FLOWS_OPENED;
  }

  #groupOf(step) {
    return entryOf(this.#groups, JSON.stringify([step.file, step.flow, step.iteration ?? null]), () => new FlowGroup(step, this.#opened));
  }
}
