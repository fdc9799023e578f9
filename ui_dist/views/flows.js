// The project at a glance: run everything or a tag, and see which files do not load.

import { button, fill, h, icon } from "../core/dom.js";
import { plural } from "../core/format.js";
import { MAIN_ACTION } from "../core/keys.js";
import { project, runAll, watch } from "../core/project.js";
import { link, setTitle } from "../core/router.js";
import { brokenList } from "../parts/broken.js";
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
  const [sound, tags, broken] = [runnable(flows), tagsOf(flows), flows.filter((flow) => flow.error)];
  const options = { className: "primary", disabled: !sound.length, ...MAIN_ACTION };
  return h(
    "div.page",
    h(
      "header.heading",
      h("div", h("h1", plural(sound.length, "flow")), h("p.dim", `${stepsIn(flows)} in ${project.folder}`)),
      button([icon("play"), `Run ${plural(sound.length, "flow")}`], action(() => runAll()), options),
    ),
    broken.length > 0 && [h("h2", `${plural(broken.length, "file")} cannot be run`), brokenList(broken)],
    h("h2", "Tags"),
    tags.length ? pagedList("div.tiles", (tag) => tagTile(tag, flows)).set(tags) : h("p.hint", "Give flows ", h("code", "tags: [smoke]"), " to run them as a group."),
  );
}

function tagTile(tag, flows) {
  const tagged = flows.filter((flow) => flow.tags?.includes(tag));
  return h(
    "div.card.padded.heading",
    h("div", h("b", tag), h("p.hint", `${plural(tagged.length, "flow")}, ${stepsIn(tagged)}`)),
    button([icon("play"), "Run"], action(() => runAll(tag)), { "aria-label": `Run ${tag}` }),
  );
}
