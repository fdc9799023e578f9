// One flow: its steps, how they have done lately, and its source.

import { get } from "../core/api.js";
import { button, field, fill, folded, h, icon, textInput } from "../core/dom.js";
import { plural } from "../core/format.js";
import { MAIN_ACTION } from "../core/keys.js";
import { environmentInUse, project, runFlows, showOwnEnvironment, watch } from "../core/project.js";
import { link, setTitle } from "../core/router.js";
import { lasting } from "../core/storage.js";
import { action, openDialog, problemList } from "../parts/notices.js";
import { pagedList } from "../parts/paged.js";
import { sourceLines } from "../parts/source.js";
import { methodBadge } from "../parts/step-detail.js";
import { trendCharts } from "../parts/trend.js";

export async function flowView(main, { path, set }, signal) {
  let shown;
  async function draw() {
    const flow = await get("flows/detail", { path, orProblems: 1 }, signal);
    if (shown === (shown = JSON.stringify(flow))) return;
    setTitle(flow.name ?? path);
    showOwnEnvironment(flow.env ?? "", signal);
    const trend = h("div.stack");
    fill(main, h("div.page", heading(flow, signal), flow.problems ? problemList(flow.problems) : sections(flow, set, trend)));
    const charts = flow.name ? await trendCharts({ flow: flow.name, file: path }, signal) : [];
    if (charts.length) fill(trend, h("div.heading", h("h2", "Recent runs"), h("a", { href: link("history", { flow: flow.name }) }, "All in History")), charts);
  }
  project.addEventListener("files", () => draw().catch(() => {}), { signal });
  await draw();
}

function heading({ path, name, tags = [], problems }, signal) {
  const facts = h("p.dim", "This file cannot be run until it is mended.");
  if (!problems) watch("environments", () => fill(facts, path, environmentInUse() && ` · environment ${environmentInUse()}`), signal);
  const disabled = Boolean(problems);
  return h(
    "header.heading",
    h("div", h("h1", name ?? path, tags.map((tag) => h("span.chip", tag))), facts),
    h(
      "div.row",
      button("Run with data…", action(() => openRunWithData(path)), { disabled }),
      button([icon("play"), "Run"], action(() => runFlows({ paths: [path] })), { className: "primary", disabled, ...MAIN_ACTION }),
    ),
  );
}

async function openRunWithData(path) {
  const key = `data:${project.folder}:${path}`;
  const suggestions = h("datalist", { id: "data-files" }, (await get("data-files")).map((value) => h("option", { value })));
  const data = textInput({ value: lasting.get(key) ?? "", list: "data-files", placeholder: "users.csv", required: true });
  const content = [field("Data file", data), suggestions, h("p.hint", "The flow runs once for each row, whose columns are its variables.")];
  openDialog("Run with data", content, "Run the rows", () => {
    lasting.set(key, data.value);
    return runFlows({ paths: [path], data: data.value.trim() });
  });
}

function sections(flow, variablesToSet, trend) {
  const steps = [...flow.steps, ...flow.finally.map((step) => withTrait(step, "finally"))].flatMap(withNested);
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

const withTrait = (step, trait) => ({ ...step, traits: [trait, ...(step.traits ?? [])] });
const withNested = (step) => [step, ...(step.during ?? []).flatMap((inner) => withNested(withTrait(inner, `during ${step.name}`)))];

function outlineRow({ name, method, url, traits = [] }) {
  return h("div.line", methodBadge(method), h("span.name", name), h("code.about", url), traits.map((trait) => h("span.chip", trait)));
}
