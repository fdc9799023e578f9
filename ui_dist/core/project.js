// What every view shares: the project's flows and environments, and the environment that is chosen.

import { get, send } from "./api.js";
import { go } from "./router.js";
import { lasting } from "./storage.js";

export const project = Object.assign(new EventTarget(), {
  flows: null,
  flowsError: null,
  environments: [],
  env: "",
});

// By environment and file: the latest run of the flow that this page saw.
const verdicts = new Map();

export function noteVerdict({ chosenEnv, startedAt }, file, status) {
  const key = JSON.stringify([chosenEnv ?? "", file]);
  if (!(verdicts.get(key)?.startedAt > startedAt)) verdicts.set(key, { status, startedAt });
}

/** A verdict holds for the environment that it was reached in, and until the file changes. */
export function verdictOf({ path, changedAt }) {
  const verdict = verdicts.get(JSON.stringify([project.env, path]));
  return verdict?.startedAt >= changedAt ? verdict.status : "unknown";
}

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

/** The server looks for them anew, so that a file that this page has not heard of is not missed. */
export const runAll = (tag) => runFlows(["."], tag);

export async function runFlows(paths, tag) {
  const { runId } = await send("POST", "runs/start", { paths, tag, env: project.env });
  loadFlows();
  go("run", { id: runId });
}
