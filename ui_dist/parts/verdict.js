// The head of a run: how it went, or how far it has come.

import { fill, h, statusMark } from "../core/dom.js";
import { duration, moment, number, plural } from "../core/format.js";
import { setTitle } from "../core/router.js";
import { caveats, colourOf, countsText, failureCount, isFailure, stepCount } from "../core/runs.js";

export function verdict(actions) {
  const words = h("div.words", { role: "status" });
  const meter = h("div.meter", { "aria-hidden": true });
  const element = h("section.verdict", h("div.row", words, h("div.row.wrap", actions)), meter);

  /** `running` are the steps under way, and `problems` those that kept the run from starting. */
  function update({ run, running, problems }) {
    const { counts, status } = run;
    const done = stepCount(counts);
    const total = status === "running" ? Math.max(run.planned ?? 0, done + running.length) : done;
    const title = problems.length ? "Nothing was run" : headline(run, done, total);
    const details = problems.length ? ["Mend this, and run it again."] : facts(run, running[0]);
    element.dataset.status = colourOf(run);
    fill(words, statusMark(status), h("div", h("h1", title), h("p", details.flat().filter(Boolean).join(" · "))));
    const parts = { passed: counts.passed, failed: failureCount(counts), skipped: (counts.skipped ?? 0) + (counts.interrupted ?? 0), rest: total - done };
    fill(meter, !run.overview && Object.entries(parts).map(([name, count]) => count > 0 && segment(name, count)));
    setTitle(`${status === "passed" ? "✓ " : ""}${isFailure(run) ? "✗ " : ""}${title}`);
  }

  return { element, update };
}

function headline(run, done, total) {
  const { counts, status } = run;
  if (status === "running") return run.planned ? `Step ${number(Math.min(total, done + 1))} / ${number(total)}` : "Running";
  if (status === "interrupted") return "Cancelled";
  if (status === "killed") return "Killed before its end";
  if (run.source === "load" && run.overview) return `The load test ${isFailure(run) ? "failed" : "passed"}`;
  if (run.source === "fuzz" && failureCount(counts)) return "Fuzzing has findings";
  if (run.source === "fuzz" && status === "passed") return "Fuzzing found nothing";
  if (failureCount(counts)) return `${number(failureCount(counts))} of ${plural(total, "step")} failed`;
  if (isFailure(run)) return "The run failed";
  if (status === "unconfirmed") return "No failure so far";
  if (run.leftOutCount) return `${plural(run.leftOutCount, "file")} could not be run`;
  return status === "passed" ? `${plural(counts.passed ?? 0, "step")} passed` : "Nothing was checked";
}

function facts(run, current) {
  const { counts, status, environments = [] } = run;
  const isAllPassed = status === "passed" && counts.passed === stepCount(counts);
  return [
    run.overview ?? [run.flowCount > 1 && plural(run.flowCount, "flow"), !isAllPassed && countsText(counts)],
    run.data && (run.rows ? `${plural(run.rows, "row")} of ${run.data}` : run.data),
    caveats({ ...run, leftOutCount: status === "incomplete" ? 0 : run.leftOutCount }, { withEnding: status === "unconfirmed" }),
    run.durationMs !== undefined && duration(run.durationMs),
    environments.length > 0 && `environment ${environments.join(", ")}`,
    run.tag && `tag ${run.tag}`,
    run.replayed && "replayed from a recording",
    run.label,
    current ? `${current.flow} › ${current.step}` : moment(run.startedAt),
  ].flat();
}

function segment(name, count) {
  const element = h(`span.${name}`);
  element.style.flexGrow = count;
  return element;
}
