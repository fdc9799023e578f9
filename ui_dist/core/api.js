// Talks to the server, and tells `connection` when that stops or starts working.

import { parseJson, toJson } from "./json.js";
import { lasting, perTab } from "./storage.js";

export const connection = Object.assign(new EventTarget(), { state: "connected" });

class ApiError extends Error {
  constructor(message, status, problems = []) {
    super(message);
    Object.assign(this, { status, problems, isDisconnection: status === 0 || status === 401 });
  }
}

/** The server puts the token in the page when the link had the right one. Neither stays in sight. */
export function adoptToken() {
  const place = document.querySelector("meta[name=klaus-token]");
  const isWatching = place.hasAttribute("data-watching");
  if (place.content) {
    // A tab that only watches must not take the full token from the browser's other tabs.
    lasting.set(isWatching ? "watchToken" : "token", place.content);
    perTab.set("isWatching", isWatching);
  }
  place.remove();
  if (location.search) history.replaceState(null, "", `/${location.hash}`);
}

const token = () => (!perTab.get("isWatching") && lasting.get("token")) || (lasting.get("watchToken") ?? "");

function report(state) {
  if (connection.state === state) return;
  connection.state = state;
  connection.dispatchEvent(new Event("change"));
}

async function orLost(promise) {
  try {
    return await promise;
  } catch (error) {
    if (error.name === "AbortError") throw error;
    report("lost");
    throw new ApiError("The klaus server does not answer.", 0);
  }
}

async function call(method, path, body, signal) {
  const headers = { "X-Klaus-Token": token(), "Content-Type": "application/json" };
  const response = await orLost(fetch(`/api/${path}`, { method, headers, body: toJson(body), signal }));
  report(response.status === 401 ? "refused" : "connected");
  if (response.ok) return response;
  const text = await orLost(response.text());
  const failure = response.headers.get("Content-Type").includes("json") ? JSON.parse(text) : { error: text };
  throw new ApiError(failure.error, response.status, failure.problems);
}

export function queryOf(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export async function send(method, path, body, signal) {
  return JSON.parse(await orLost((await call(method, path, body, signal)).text()));
}

export function get(path, parameters = {}, signal = undefined) {
  return send("GET", path + queryOf(parameters), undefined, signal);
}

/** For an answer that holds a server's own values, whose numbers and keys must stay as they came. */
export async function getExact(path, parameters) {
  return parseJson(await orLost((await call("GET", path + queryOf(parameters))).text()));
}

/** A run's progress from its start, up to the batch that has its `outcome`. */
export async function* followRun(id, signal) {
  const response = await call("GET", `runs/${encodeURIComponent(id)}/events`, undefined, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk; !(chunk = await orLost(reader.read())).done; ) {
    const events = (unfinished + chunk.value).split("\n\n");
    unfinished = events.pop();
    for (const event of events) {
      const progress = JSON.parse(event.slice(event.indexOf("{")));
      yield progress;
      if (progress.outcome) return;
    }
  }
  await orLost(Promise.reject(new Error("The stream ended early.")));
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Calls `work` after each pause until `signal`, while the page is in sight and the server is there. */
export async function poll(ms, work, signal) {
  for (await pause(ms); !signal?.aborted; await pause(ms)) {
    if (document.hidden || connection.state !== "connected") continue;
    await work().catch((error) => error.isDisconnection || error.name === "AbortError" || Promise.reject(error));
  }
}
