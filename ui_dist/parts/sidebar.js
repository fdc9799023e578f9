// The flow list: search it, narrow it to a tag, and run what is left.

import { button, fill, h, icon, statusMark, textInput } from "../core/dom.js";
import { plural } from "../core/format.js";
import { project, runAll, runFlows, watch } from "../core/project.js";
import { go, link, route } from "../core/router.js";
import { action } from "./notices.js";
import { pagedList } from "./paged.js";

export const runnable = (flows) => flows.filter((flow) => !flow.error);
export const tagsOf = (flows) => [...new Set(flows.flatMap((flow) => flow.tags ?? []))].sort();

export function sidebar() {
  let matching = [];
  const search = textInput({ type: "search", placeholder: "Search flows", "aria-label": "Search flows", oninput: draw, onkeydown });
  const tag = h("select", { "aria-label": "Tag", onchange: draw });
  const run = button("", action(runMatching));
  const note = h("p.hint");
  const list = pagedList("div.flow-list", flowLink);
  const aside = h("aside", { "aria-label": "Flows" }, h("div.stack", search, h("div.row", tag, run)), note, list.element);

  function draw() {
    matching = (project.flows ?? []).filter((flow) => matches(flow, search.value, tag.value));
    const count = runnable(matching).length;
    fill(run, icon("play"), search.value || tag.value ? `Run ${plural(count, "flow")}` : "Run all").disabled = !count;
    fill(note, project.flowsError?.message ?? (!matching.length && whyNoneIsListed()));
    list.set(matching);
  }

  function runMatching() {
    if (!search.value) return runAll(tag.value);
    // The tags of a file that does not load are unknown, so the server is told of it too.
    return runFlows({ paths: project.flows.filter((flow) => matches(flow, search.value, "")).map((flow) => flow.path), tag: tag.value });
  }

  function onkeydown(event) {
    if (event.key === "Enter" && !event.ctrlKey && !event.metaKey && matching.length) go("flow", { path: matching[0].path });
    if (event.key === "ArrowDown") aside.querySelector(".flow-link")?.focus();
  }

  const update = () => aside.querySelectorAll(".flow-link").forEach(updateLink);
  const focusSearch = () => (search.offsetParent ? search.focus() : go("flows"));
  aside.append(button("", focusSearch, { "data-key": "/", className: "unseen" }));
  route.addEventListener("change", update);
  watch("marks environments", update);
  watch("flows", () => {
    const [chosen, tags] = [tag.value, tagsOf(project.flows ?? [])];
    fill(tag, h("option", { value: "" }, "All tags"), tags.map((name) => h("option", { value: name }, name)));
    Object.assign(tag, { value: tags.includes(chosen) ? chosen : "", hidden: !tags.length });
    draw();
  });
  return aside;
}

function whyNoneIsListed() {
  if (!project.flows) return "Reading flows…";
  return project.flows.length ? "No flow matches." : "No flows yet.";
}

function matches(flow, search, tag) {
  const text = [flow.name, flow.path, ...(flow.tags ?? [])].join(" ").toLowerCase();
  return (!tag || flow.tags?.includes(tag)) && search.toLowerCase().split(" ").every((word) => text.includes(word));
}

function flowLink(flow) {
  const anchor = h(
    "a.flow-link",
    { href: link("flow", { path: flow.path }), title: flow.error ?? flow.path, flow },
    h("span"),
    h("span.name", flow.name ?? flow.path),
    h(flow.error ? "small.bad" : "small", flow.fault ?? flow.path),
  );
  updateLink(anchor);
  return anchor;
}

function updateLink(anchor) {
  const { path, error } = anchor.flow;
  const status = error ? "error" : (project.marks[path] ?? "unknown");
  if (anchor.firstChild.dataset.status !== status) anchor.firstChild.replaceWith(statusMark(status));
  anchor.setAttribute("aria-current", route.view === "flow" && route.parameters.path === path ? "page" : "false");
}
