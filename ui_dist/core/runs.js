// Words for the runs and steps that the server describes. It does the counting.

import { number, plural } from "./format.js";

const STEP_STATUSES = ["passed", "failed", "error", "interrupted", "skipped"];
const ENDINGS = {
  running: "running",
  interrupted: "cancelled",
  killed: "killed before its end",
  unconfirmed: "end not recorded",
};

export const isFailure = ({ status }) => status === "failed" || status === "error";
export const keyOf = ({ runId, flow, file, iteration, step, startedAt }) => ({ runId, flow, file, iteration, step, startedAt });
export const failureCount = ({ failed = 0, error = 0 }) => failed + error;
export const stepCount = (counts) => STEP_STATUSES.reduce((sum, status) => sum + (counts[status] ?? 0), 0);
/** A run that is still going, or was cut short, is red as soon as one of its steps is. */
export const colourOf = (run) => (run.status in ENDINGS && failureCount(run.counts) ? "failed" : run.status);

export function countsText(counts) {
  return STEP_STATUSES.filter((status) => counts[status]).map((status) => `${number(counts[status])} ${status}`).join(", ");
}

/** All that the counts of its steps leave unsaid. */
export function caveats(run, { withEnding = true } = {}) {
  return [
    withEnding && ENDINGS[run.status],
    run.notStarted > 0 && `${plural(run.notStarted, run.data ? "row" : "flow")} not started`,
    run.status === "killed" && run.plannedFlows > run.flowCount && `${plural(run.plannedFlows - run.flowCount, "flow")} with no step finished`,
    run.leftOutCount > 0 && `${plural(run.leftOutCount, "file")} could not be run`,
    run.until && `stopped after ${run.until}`,
    run.faults.filter((name) => name !== "interrupted").map((name) => `failed: ${name}`),
  ].flat().filter(Boolean);
}

export function entryOf(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}
