// Step summaries, as runs and history give them.

import { get, pause } from "./api.js";
import { number } from "./format.js";

const STATUSES = ["passed", "failed", "error", "skipped"];
const POLL_MS = 500;

export const isFailure = (step) => step.status === "failed" || step.status === "error";
/** A single request asserts nothing, so its colour follows the HTTP status. */
export const isRefusal = (step) => step.source === "single" && step.httpStatus >= 400;
export const keyOf = ({ runId, flow, file, iteration, step, startedAt }) => ({ runId, flow, file, iteration, step, startedAt });
const identity = (step) => JSON.stringify(keyOf(step));

export function entryOf(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

export class Tally {
  passed = 0;
  failed = 0;
  error = 0;
  skipped = 0;
  steps = [];
  longest = 0;
  durationMs = 0;

  add(step) {
    this.steps.push(step);
    if (STATUSES.includes(step.status)) this[step.status] += 1;
    this.longest = Math.max(this.longest, step.durationMs ?? 0);
    this.durationMs += step.durationMs ?? 0;
  }

  get status() {
    return ["error", "failed", "passed"].find((status) => this[status]) ?? "skipped";
  }

  /** For steps that may be only the start of a run: one that is still going, or was killed, has no recorded end. */
  get statusSoFar() {
    return this.status === "passed" ? "unconfirmed" : this.status;
  }

  toString() {
    return STATUSES.filter((status) => this[status]).map((status) => `${number(this[status])} ${status}`).join(", ");
  }
}

/** Marks the present. The function that it gives then reports what any process has added since, until `signal`. */
export async function markHistory(signal) {
  let { cursor } = await get("history/tail", {}, signal);
  return async (known, onSteps) => {
    const seen = new Set(known.map(identity));
    while (!signal.aborted) {
      const news = await get("history/tail", { cursor }, signal).catch((error) => {
        if (!error.isDisconnection) throw error;
      });
      cursor = news?.cursor ?? cursor;
      if (news) onSteps(news.entries.filter((step) => !seen.delete(identity(step))), news.verdicts);
      await pause(news?.entries.length > 1000 ? 0 : POLL_MS);
    }
  };
}
