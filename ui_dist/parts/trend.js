// A column for each of a flow's latest runs and a row for each step: as high as it took, and red where it failed.

import { get } from "../core/api.js";
import { h, svg } from "../core/dom.js";
import { duration, moment } from "../core/format.js";
import { link } from "../core/router.js";
import { entryOf, isFailure } from "../core/steps.js";
import { pagedList } from "./paged.js";

const FEWEST_COLUMNS = 20;
const MOST_COLUMNS = 40;
const HEIGHT = 28;

const turnOf = (step) => `${step.runId} ${step.file} ${step.iteration}`;
const baseName = (file) => file.split(/[\\/]/).pop();

/** Null when the flow has not run. With `file`, namesakes in other files are left out. */
export async function trendChart({ flow, label, file }, signal) {
  const { entries } = await get("history", { flow, label, view: "summary", limit: 2000 }, signal);
  const isNamesake = (step) => file && step.file && baseName(step.file) !== baseName(file);
  const steps = entries.filter((step) => step.status !== "skipped" && !isNamesake(step)).reverse();
  const turns = [...new Set(steps.map(turnOf))].slice(-MOST_COLUMNS);
  const byName = new Map();
  for (const step of steps) if (turns.includes(turnOf(step))) entryOf(byName, step.step, () => []).push(step);
  if (!byName.size) return null;
  const heading = h("div.trend-row.hint", ["Step", "Latest runs, oldest first", "Median", "Failures"].map((text) => h("span", text)));
  const rows = pagedList("div", (row) => trendRow(row, turns), { size: 12, pinned: (row) => row.some(isFailure) });
  return h("div.card.trend", heading, rows.set([...byName.values()]));
}

function trendRow(steps, turns) {
  const times = steps.map((step) => step.durationMs ?? 0).sort((a, b) => a - b);
  const failures = steps.filter(isFailure).length;
  const bars = steps.map((step) => bar(step, turns.indexOf(turnOf(step)) * 10, times.at(-1) || 1));
  const viewBox = `0 0 ${Math.max(FEWEST_COLUMNS, turns.length) * 10} ${HEIGHT}`;
  return h(
    "div.trend-row",
    h("span.name", steps[0].step),
    svg("svg", { viewBox, preserveAspectRatio: "none", "aria-hidden": true }, bars),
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
