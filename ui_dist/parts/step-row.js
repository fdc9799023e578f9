// A step as a line of a list, which opens into its detail.

import { folded, h, statusMark } from "../core/dom.js";
import { duration } from "../core/format.js";
import { statusBadge, stepDetail } from "./step-detail.js";

/** The bar is drawn against the `--longest` of an ancestor. */
export function stepRow(step, { open = false, withFlow = false } = {}) {
  const bar = h("span.bar");
  bar.style.setProperty("--ms", step.durationMs ?? 0);
  const path = step.url?.replace(/^\w+:\/\/[^/]*/, "") || "/";
  const summary = h(
    "summary",
    statusMark(step.status),
    h("span.name", withFlow && h("span.dim", `${step.flow} › `), step.step),
    h("span.about", step.reason ?? (step.url && `${step.method} ${path}`)),
    h("span.facts", step.attempts > 1 && h("span.chip", `${step.attempts} tries`), step.httpStatus && statusBadge(step.httpStatus)),
    h("span.time", step.status !== "skipped" && duration(step.durationMs)),
    bar,
  );
  const row = folded("details.step", summary, () => stepDetail(step), open);
  row.dataset.status = step.status;
  return row;
}

export function runningRow({ step }) {
  return h("div.step.running", h("div", statusMark("running"), h("span.name", step)));
}
