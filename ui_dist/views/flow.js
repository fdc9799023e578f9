// One flow: its steps, how they have done lately, and its source.

import { get } from "../core/api.js";
import { button, fill, folded, h, icon } from "../core/dom.js";
import { plural } from "../core/format.js";
import { MAIN_ACTION } from "../core/keys.js";
import { project, runFlows } from "../core/project.js";
import { link, setTitle } from "../core/router.js";
import { action, problemList } from "../parts/notices.js";
import { pagedList } from "../parts/paged.js";
import { sourceLines } from "../parts/source.js";
import { methodBadge } from "../parts/step-detail.js";
import { trendChart } from "../parts/trend.js";

export async function flowView(main, { path, set }, signal) {
  let shown;
  async function draw() {
    const flow = await get("flows/detail", { path, orProblems: 1 }, signal);
    if (shown === (shown = JSON.stringify(flow))) return;
    setTitle(flow.name ?? path);
    const trend = h("div.stack");
    fill(main, h("div.page", heading(flow), flow.problems ? problemList(flow.problems) : sections(flow, set, trend)));
    const chart = flow.name && (await trendChart({ flow: flow.name, file: path }, signal));
    if (chart) fill(trend, h("div.heading", h("h2", "Recent runs"), h("a", { href: link("history", { flow: flow.name }) }, "All in History")), chart);
  }
  project.addEventListener("files", () => draw().catch(() => {}), { signal });
  await draw();
}

function heading({ path, name, env, tags = [], problems }) {
  const facts = problems ? "This file cannot be run until it is mended." : [path, env && ` · environment ${env}`];
  return h(
    "header.heading",
    h("div", h("h1", name ?? path, tags.map((tag) => h("span.chip", tag))), h("p.dim", facts)),
    button([icon("play"), "Run"], action(() => runFlows([path])), { className: "primary", disabled: Boolean(problems), ...MAIN_ACTION }),
  );
}

function sections(flow, variablesToSet, trend) {
  const steps = [...flow.steps, ...flow.finally.map((step) => ({ ...step, isCleanup: true }))];
  const note = flow.sourceLines > flow.source.length ? `the first ${plural(flow.source.length, "line")}` : "typed credentials are starred out";
  const source = () => h("div.padded", sourceLines({ first: 1, lines: flow.source }));
  return [
    flow.description && h("p", flow.description),
    variablesToSet && h("p.advice", "Its credentials were left out. Set ", h("code", variablesToSet), " in the shell that starts klaus."),
    flow.warnings.map(({ message, line }) => h("p.advice", `Line ${line}: ${message}`)),
    h("div.card", pagedList("div", outlineRow).set(steps)),
    trend,
    folded("details.card.group", h("summary", h("span.name", "Source"), h("span.about", note)), source, flow.source.length <= 200),
  ];
}

function outlineRow({ name, method, url, isCleanup }) {
  return h("div.line", methodBadge(method), h("span.name", name), isCleanup && h("span.chip", "finally"), h("code.about", url));
}
