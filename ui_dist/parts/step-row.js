// A step as a line of a list, which opens into its detail.

import { folded, h, statusMark } from "../core/dom.js";
import { duration } from "../core/format.js";
import { statusBadge, stepDetail } from "./step-detail.js";
import { openStreamView } from "./timeline.js";

/** The bar is drawn against the `--longest` of an ancestor. */
export function stepRow(step, { open = false, withFlow = false, withRow = false } = {}) {
  const isTimed = Boolean(step.url || step.durationMs);
  const bar = h(isTimed ? "span.bar" : "span.bar.unused");
  bar.style.setProperty("--ms", step.durationMs ?? 0);
  const path = step.url?.replace(/^\w+:\/\/[^/]*/, "") || "/";
  const summary = h(
    "summary",
    statusMark(step.status),
    h("span.name", withFlow && h("span.dim", `${step.flow} › `), step.step, withRow && step.iteration && h("span.dim", ` (iteration ${step.iteration})`)),
    h("span.about", step.reason ?? (step.url ? `${step.method} ${path}` : step.does)),
    h("span.facts", step.race && h("span.chip", `race of ${step.race}`), step.attempts > 1 && h("span.chip", `${step.attempts} tries`), step.httpStatus && statusBadge(step.httpStatus)),
    h("span.time", isTimed && duration(step.durationMs)),
    bar,
  );
  const row = folded("details.step", summary, () => stepDetail(step), open);
  row.dataset.status = step.status;
  return row;
}

export function runningRow({ step, items, itemCount }) {
  return h("div.step.running", h("div", statusMark("running"), h("span.name", step)), itemCount > 0 && openStreamView(items, itemCount));
}
