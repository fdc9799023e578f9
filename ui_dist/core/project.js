// What every view shares: the project's flows and environments, and the environment that is chosen.

import { get, send } from "./api.js";
import { go } from "./router.js";
import { lasting } from "./storage.js";

export const project = Object.assign(new EventTarget(), {
  flows: null,
  flowsError: null,
  environments: [],
  env: "",
  // By file: how the flow did when this page last saw it run.
  verdicts: new Map(),
});

export const announce = (what) => project.dispatchEvent(new Event(what));

/** Calls `draw` now, and whenever one of the space-separated `topics` changes. */
export function watch(topics, draw, signal) {
  for (const topic of topics.split(" ")) project.addEventListener(topic, draw, { signal });
  draw();
}

export async function loadProject() {
  Object.assign(project, await get("project"));
  project.env = lasting.get(`env:${project.folder}`) ?? "";
  loadFlows();
  await loadEnvironments();
}

export async function loadFlows() {
  try {
    const flows = await get("flows");
    if (!project.flowsError && JSON.stringify(flows) === JSON.stringify(project.flows)) return;
    Object.assign(project, { flows, flowsError: null });
  } catch (error) {
    if (error.isDisconnection) return;
    project.flowsError = error;
  }
  announce("flows");
}

export async function loadEnvironments() {
  project.environments = await get("environments");
  chooseEnvironment(project.environments.some(({ name }) => name === project.env) ? project.env : "");
}

export function refreshProject() {
  announce("files");
  return Promise.allSettled([loadFlows(), loadEnvironments()]);
}

export function chooseEnvironment(name) {
  project.env = name;
  lasting.set(`env:${project.folder}`, name);
  announce("environments");
}

export async function runFlows(paths) {
  const { runId } = await send("POST", "runs/start", { paths, env: project.env });
  go("run", { id: runId });
}
