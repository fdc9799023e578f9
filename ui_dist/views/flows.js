// The project at a glance: run everything or a tag, and see which files do not load.

import { button, fill, h, icon, statusMark } from "../core/dom.js";
import { plural } from "../core/format.js";
import { MAIN_ACTION } from "../core/keys.js";
import { project, runFlows, watch } from "../core/project.js";
import { link, setTitle } from "../core/router.js";
import { action, emptyState, errorState } from "../parts/notices.js";
import { pagedList } from "../parts/paged.js";
import { runnable, tagsOf } from "../parts/sidebar.js";

export function flowsView(main, parameters, signal) {
  setTitle("Flows");
  watch("flows", () => fill(main, project.flowsError ? errorState(project.flowsError) : project.flows && overview(project.flows)), signal);
}

const stepsIn = (flows) => plural(flows.reduce((sum, flow) => sum + (flow.stepCount ?? 0), 0), "step");

function overview(flows) {
  if (!flows.length) {
    return emptyState(
      "No flows yet",
      ["klaus looks for YAML files with ", h("code", "steps"), ` below ${project.folder}.`],
      ["Run ", h("code", "klaus init"), " for an example, or ", h("a", { href: link("request") }, "send a request"), " and save it as a flow."],
    );
  }
  const [paths, tags, broken] = [runnable(flows), tagsOf(flows), flows.filter((flow) => flow.error)];
  const options = { className: "primary", disabled: !paths.length, ...MAIN_ACTION };
  return h(
    "div.page",
    h(
      "header.heading",
      h("div", h("h1", plural(paths.length, "flow")), h("p.dim", `${stepsIn(flows)} in ${project.folder}`)),
      button([icon("play"), `Run ${plural(paths.length, "flow")}`], action(() => runFlows(paths)), options),
    ),
    broken.length > 0 && [h("h2", `${plural(broken.length, "file")} cannot be run`), h("div.card", pagedList("div", brokenRow).set(broken))],
    h("h2", "Tags"),
    tags.length ? pagedList("div.tiles", (tag) => tagTile(tag, flows)).set(tags) : h("p.hint", "Give flows ", h("code", "tags: [smoke]"), " to run them as a group."),
  );
}

function brokenRow({ path, error }) {
  return h("a.line", { href: link("flow", { path }) }, statusMark("error"), h("span.name", path), h("span.about", error.replace(`${path}:`, "")));
}

function tagTile(tag, flows) {
  const tagged = flows.filter((flow) => flow.tags?.includes(tag));
  return h(
    "div.card.padded.heading",
    h("div", h("b", tag), h("p.hint", `${plural(tagged.length, "flow")}, ${stepsIn(tagged)}`)),
    button([icon("play"), "Run"], action(() => runFlows(runnable(tagged))), { "aria-label": `Run ${tag}` }),
  );
}
