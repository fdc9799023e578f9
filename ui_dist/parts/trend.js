// A column for each of a flow's latest runs and a row for each step: as high as it took, and red where it failed.

import { get } from "../core/api.js";
import { h, svg } from "../core/dom.js";
import { duration, moment, number, plural } from "../core/format.js";
import { link } from "../core/router.js";
import { pagedList } from "./paged.js";

const FEWEST_COLUMNS = 20;
const HEIGHT = 28;

/** One for each file and environment. `query` has the `flow`, and may have its `file`, a `label` and `before`. */
export async function trendCharts(query, signal) {
  const { charts, replays } = await get("trend", query, signal);
  const note = replays > 0 && h("p.hint", `Not charted: ${plural(replays, "replay")}, which sent nothing.`);
  return [...charts.map((each) => chart(each, !query.file)), note].filter(Boolean);
}

function chart({ file, environment, runs, steps }, withFile) {
  const place = [withFile && file, environment && `environment ${environment}`].filter(Boolean).join(" · ");
  const span = runs.length > 1 ? `The latest ${plural(runs.length, "run")}, oldest first` : "The only run";
  const heading = h("div.trend-row.hint", [place || "Step", span, "Median", "Failed in", "Retried in"].map((text) => h("span", { title: text }, text)));
  const rows = pagedList("div", (step) => trendRow(step, runs), { size: 12, pinned: (step) => step.failedRuns + step.retriedRuns > 0 });
  return h("div.card.trend", heading, rows.set(steps));
}

function trendRow(step, runs) {
  const bars = step.bars.map((figures, index) => figures && bar(figures, runs[index], index * 10, step.scaleMs || 1));
  const viewBox = `0 0 ${Math.max(FEWEST_COLUMNS, runs.length) * 10} ${HEIGHT}`;
  return h(
    "div.trend-row",
    h("span.name", step.name),
    svg("svg", { viewBox, preserveAspectRatio: "none", "aria-hidden": true }, bars),
    h("span", step.scaleMs > 0 && duration(step.medianMs)),
    h(step.failedRuns ? "span.bad" : "span.dim", `${step.failedRuns} of ${step.runs}`),
    h("span.retried", step.retriedRuns > 0 && `${step.retriedRuns} of ${step.runs}`),
  );
}

function bar({ runs: times, failed, retried, medianMs }, run, x, scaleMs) {
  const height = Math.max(failed ? 6 : 2, Math.min(1, medianMs / scaleMs) * HEIGHT);
  const share = (count, word) => count > 0 && (times > 1 ? `${word} ${number(count)} of ${number(times)} times` : word);
  const facts = [share(failed, "failed") || "passed", share(retried, "retried"), medianMs > 0 && duration(medianMs)].filter(Boolean);
  const tone = (failed && "failed") || (retried && "retried") || "passed";
  return svg(
    "a",
    { href: link("run", { id: run.runId }), tabindex: -1, class: tone },
    svg("title", {}, `${moment(run.startedAt)}: ${facts.join(", ")}`),
    svg("rect", { class: "slot", x, width: 8, height: HEIGHT }),
    svg("rect", { x, width: 8, y: HEIGHT - height, height }),
    medianMs > scaleMs && svg("rect", { class: "break", x, width: 8, y: 4, height: 2 }),
  );
}
