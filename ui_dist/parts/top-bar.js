import { button, fill, h, icon } from "../core/dom.js";
import { SHORTCUTS } from "../core/keys.js";
import { chooseEnvironment, environmentInUse, project, watch } from "../core/project.js";
import { link, route } from "../core/router.js";
import { lasting } from "../core/storage.js";
import { openDialog } from "./notices.js";

const SECTIONS = { request: "Request", flows: "Flows", live: "Live", history: "History", environments: "Environments" };
const SECTION_OF = { flow: "flows", run: "flows" };
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

export function topBar() {
  const tool = (name, label) => ({ className: "quiet square", title: label, "aria-label": label, "data-key": name });
  return h(
    "header.top",
    h("div.brand", h("img", { src: "/icon.svg", alt: "" }), h("b", "klaus"), h("span", { title: project.folder }, project.name)),
    navigation(),
    h(
      "div.row.tools",
      project.isWatching ? h("span.chip", "watching only") : environmentChooser(),
      button(icon("theme"), switchTheme, tool(undefined, "Switch between light and dark")),
      button(icon("keys"), showShortcuts, tool("?", "Keyboard shortcuts")),
    ),
  );
}

function navigation() {
  const links = Object.entries(SECTIONS).map(([view, label], index) => {
    if (project.isWatching && view !== "live" && view !== "history") return null;
    const anchor = h("a", { href: link(view), "data-key": index + 1 }, label);
    route.addEventListener("change", () => {
      anchor.setAttribute("aria-current", (SECTION_OF[route.view] ?? route.view) === view ? "page" : "false");
    });
    return anchor;
  });
  return h("nav", { "aria-label": "Views" }, links);
}

function environmentChooser() {
  const select = h("select", { "aria-label": "Environment", onchange: () => chooseEnvironment(select.value) });
  const edit = h("a.button.quiet.square", { title: "Edit the environment", "aria-label": "Edit the environment" }, icon("edit"));
  watch("environments", () => {
    const { environments, env } = project;
    const options = environments.map((each) => h("option", { value: each.name }, each.name, each.protected && " (protected)"));
    // A run then fails for the lack of it, which is better than going to another service unasked.
    const missing = env && !environments.some(({ name }) => name === env) && h("option", { value: env }, `${env} (missing)`);
    fill(select, h("option", { value: "" }, unchosenLabel()), options, missing).value = env;
    select.classList.toggle("bad", Boolean(missing));
    edit.href = link("environments", { name: environmentInUse() });
  });
  return [select, edit];
}

function unchosenLabel() {
  const { configuredEnv, ownEnv } = project;
  if (configuredEnv) return `${configuredEnv} (from the config)`;
  if (ownEnv) return `${ownEnv} (the flow's own)`;
  return ownEnv === "" ? "No environment" : "Each flow's own";
}

export function applyTheme() {
  document.documentElement.dataset.theme = lasting.get("theme") ?? "";
}

/** Switching to what the system has goes back to following it. */
function switchTheme() {
  const system = systemIsDark.matches ? "dark" : "light";
  const wanted = (lasting.get("theme") || system) === "dark" ? "light" : "dark";
  lasting.set("theme", wanted === system ? "" : wanted);
  applyTheme();
}

function showShortcuts() {
  openDialog("Keyboard", h("dl.pairs-list", SHORTCUTS.map(([keys, effect]) => [h("dt", h("kbd", keys)), h("dd", effect)])));
}
