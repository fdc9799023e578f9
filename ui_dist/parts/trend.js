// For each step of a flow, a bar for each of its latest runs: as high as it took, and red where it failed.

import { get } from "../core/api.js";
import { h, svg } from "../core/dom.js";
import { duration, moment } from "../core/format.js";
import { link } from "../core/router.js";
import { entryOf, isFailure } from "../core/steps.js";
import { pagedList } from "./paged.js";

const BARS = 40;
const HEIGHT = 28;

/** Null when the flow has not run. With `file`, namesakes in other files are left out. */
export async function trendChart({ flow, label, file }, signal) {
  const { entries } = await get("history", { flow, label, view: "summary", limit: 2000 }, signal);
  const byStep = new Map();
  for (const step of entries.reverse()) {
    const isNamesake = file && step.file && step.file.split(/[\\/]/).pop() !== file.split("/").pop();
    if (step.status !== "skipped" && !isNamesake) entryOf(byStep, step.step, () => []).push(step);
  }
  const rows = [...byStep.values()].map((steps) => steps.slice(-BARS));
  if (!rows.length) return null;
  const heading = h("div.trend-row.hint", ["Step", "Latest runs, oldest first", "Median", "Failures"].map((text) => h("span", text)));
  return h("div.card.trend", heading, pagedList("div", trendRow, { size: 12, pinned: (steps) => steps.some(isFailure) }).set(rows));
}

function trendRow(steps) {
  const times = steps.map((step) => step.durationMs ?? 0).sort((a, b) => a - b);
  const failures = steps.filter(isFailure).length;
  const bars = steps.map((step, index) => bar(step, (BARS - steps.length + index) * 10, times.at(-1) || 1));
  return h(
    "div.trend-row",
    h("span.name", steps[0].step),
    svg("svg", { viewBox: `0 0 ${BARS * 10} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true }, bars),
    h("span", duration(times[times.length >> 1])),
    h(failures ? "span.bad" : "span.dim", `${failures} of ${steps.length}`),
  );
}

function bar(step, x, longest) {
  const height = Math.max(isFailure(step) ? 6 : 2, ((step.durationMs ?? 0) / longest) * HEIGHT);
  return svg(
    "a",
    { href: link("run", { id: step.runId }), tabindex: -1, class: isFailure(step) ? "failed" : "passed" },
    svg("title", {}, `${moment(step.startedAt)}: ${step.status}, ${duration(step.durationMs)}`),
    svg("rect", { class: "slot", x, width: 8, height: HEIGHT }),
    svg("rect", { x, width: 8, y: HEIGHT - height, height }),
  );
}
