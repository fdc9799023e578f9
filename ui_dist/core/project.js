// What every view shares: the project's flows, their marks and its environments, and the environment that is chosen.

import { get, poll, send } from "./api.js";
import { go } from "./router.js";
import { lasting, perTab } from "./storage.js";

const MARKS_MS = 1500;

export const project = Object.assign(new EventTarget(), {
  flows: null,
  flowsError: null,
  marks: {},
  environments: [],
  // Chosen in the top bar. It changes only when the user changes it in this tab.
  env: "",
  // What the flow on the screen names as its own: "" for none, and undefined where no single flow is shown.
  ownEnv: undefined,
});

/** The one that a run would use now. Undefined leaves it to each flow. */
export const environmentInUse = () => project.env || project.configuredEnv || project.ownEnv;

export const announce = (what) => project.dispatchEvent(new Event(what));

/** Calls `draw` now, and whenever one of the space-separated `topics` changes. */
export function watch(topics, draw, signal) {
  for (const topic of topics.split(" ")) project.addEventListener(topic, draw, { signal });
  draw();
}

export async function loadProject() {
  Object.assign(project, await get("project"));
  if (project.isWatching) return;
  const key = `env:${project.folder}`;
  perTab.set(key, (project.env = perTab.get(key) ?? lasting.get(key) ?? ""));
  loadFlows().then(loadMarks).then(() => poll(MARKS_MS, loadMarks));
  project.environments = await get("environments");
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

export async function loadMarks() {
  const { env } = project;
  const marks = await get("marks", { env }).catch(() => ({}));
  if (env !== project.env) return;
  project.marks = marks;
  announce("marks");
}

export async function loadEnvironments() {
  const [environments, { configuredEnv }] = await Promise.all([get("environments"), get("project")]);
  Object.assign(project, { environments, configuredEnv });
  announce("environments");
}

export function refreshProject() {
  if (project.isWatching) return;
  announce("files");
  Promise.allSettled([loadFlows().then(loadMarks), loadEnvironments()]);
}

/** A new tab starts with the latest choice, and then keeps its own. */
export function chooseEnvironment(name) {
  Object.assign(project, { env: name, marks: {} });
  for (const storage of [perTab, lasting]) storage.set(`env:${project.folder}`, name);
  announce("environments");
  loadMarks();
}

export function showOwnEnvironment(name, signal) {
  const set = (ownEnv) => {
    project.ownEnv = ownEnv;
    announce("environments");
  };
  set(name);
  signal.addEventListener("abort", () => set(undefined));
}

/** The server looks for them anew, so that a file that this page has not heard of is not missed. */
export const runAll = (tag) => runFlows({ paths: ["."], tag });
export const runFlows = (selection) => start("runs/start", selection);
export const runAgain = (id, onlyFailed) => start(`runs/${encodeURIComponent(id)}/again`, { onlyFailed });

async function start(path, what) {
  const { runId } = await send("POST", path, { ...what, env: project.env });
  loadFlows();
  go("run", { id: runId });
}
