// The head of a run: how it went, or how far it has come.

import { fill, h, statusMark } from "../core/dom.js";
import { duration, moment, number, plural } from "../core/format.js";
import { setTitle } from "../core/router.js";
import { isFailure } from "../core/steps.js";

export function verdict(actions) {
  const words = h("div.words", { role: "status" });
  const meter = h("div.meter", { "aria-hidden": true });
  const element = h("section.verdict", h("div.row", words, h("div.row", actions)), meter);

  function update(run) {
    const { about, tally, outcome } = run;
    const status = statusOf(run);
    const total = Math.max(outcome ? 0 : (about.planned ?? 0), tally.steps.length + run.running.length);
    const title = headline(run, total);
    element.dataset.status = isFailure(tally) ? "failed" : status;
    fill(words, statusMark(status), h("div", h("h1", title), h("p", facts(run).filter(Boolean).join(" · "))));
    const parts = { passed: tally.passed, failed: tally.failed + tally.error, skipped: tally.skipped, rest: total - tally.steps.length };
    fill(meter, Object.entries(parts).map(([name, count]) => count > 0 && segment(name, count)));
    setTitle(`${status === "passed" ? "✓ " : isFailure({ status }) ? "✗ " : ""}${title}`);
  }

  return { element, update };
}

function statusOf({ tally, outcome }) {
  if (!outcome) return "running";
  if (!outcome.status) return tally.statusSoFar;
  return outcome.status === "passed" ? tally.status : outcome.status;
}

function headline({ about, tally, outcome }, total) {
  const failures = tally.failed + tally.error;
  if (about.problems) return "Nothing was run";
  if (!outcome) return about.stored ? "Reading history…" : `Step ${number(Math.min(total, tally.steps.length + 1))} / ${number(total)}`;
  if (outcome.interrupted) return "Cancelled";
  if (failures) return `${number(failures)} of ${plural(total, "step")} failed`;
  if (!outcome.status) return "No failure so far";
  if (about.leftOut?.length) return `${plural(about.leftOut.length, "file")} could not be run`;
  return tally.passed ? `${plural(tally.passed, "step")} passed` : "Every step was skipped";
}

function facts({ about, tally, outcome, running, flowCount }) {
  if (about.problems) return ["Mend this, and run it again."];
  return [
    flowCount > 1 && plural(flowCount, "flow"),
    (outcome?.status !== "passed" || tally.passed < tally.steps.length) && String(tally),
    outcome && duration(outcome.durationMs ?? tally.durationMs),
    about.env && `environment ${about.env}`,
    about.tag && `tag ${about.tag}`,
    about.replayed && "replayed from a recording",
    about.label,
    outcome ? moment(about.startedAt) : running[0] && `${running[0].flow} › ${running[0].step}`,
    outcome && !outcome.status && "not known to have finished",
  ];
}

function segment(name, count) {
  const element = h(`span.${name}`);
  element.style.flexGrow = count;
  return element;
}
