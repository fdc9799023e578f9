// Talks to the server, and tells `connection` when that stops or starts working.

import { parseJson, toJson } from "./json.js";
import { lasting } from "./storage.js";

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
  if (place.content) lasting.set("token", place.content);
  place.remove();
  if (location.search) history.replaceState(null, "", `/${location.hash}`);
}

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
  const headers = { "X-Klaus-Token": lasting.get("token") ?? "", "Content-Type": "application/json" };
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
  return parseJson(await orLost((await call(method, path, body, signal)).text()));
}

export function get(path, parameters = {}, signal = undefined) {
  return send("GET", path + queryOf(parameters), undefined, signal);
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
