// One step in full, fetched when it is wanted.

import { getExact, send } from "../core/api.js";
import { button, fill, h, statusMark } from "../core/dom.js";
import { clip, duration, number } from "../core/format.js";
import { isContainer, members } from "../core/json.js";
import { project } from "../core/project.js";
import { isFailure, keyOf } from "../core/runs.js";
import { bodyView, headerList } from "./body.js";
import { changesButton } from "./changes.js";
import { failures } from "./failures.js";
import { jsonTree } from "./json-tree.js";
import { action, copyButton } from "./notices.js";
import { pagedList } from "./paged.js";
import { openSaveValue } from "./save-value.js";
import { table } from "./sections.js";
import { counted, tabs } from "./tabs.js";
import { messagesOf, timelineView } from "./timeline.js";

/** `valueActions(path, value)` gives further things to do with a value of the response, as `[label, work]`. */
export function stepDetail(summary, valueActions = () => []) {
  const element = h("div.detail.stack", h("p.hint.late", "Loading…"));
  const load = () =>
    getExact("step", keyOf(summary)).then(
      (view) => fill(element, content(view, summary, valueActions)),
      (error) => fill(element, h("p.message", error.message, " ", h("button.quiet", { onclick: load }, "Try again"))),
    );
  load();
  return element;
}

function content({ head, detail, curl, excerpts, canCapture, environment, isWebSocket }, summary, valueActions) {
  const [entry, key] = [{ ...head, ...detail, isWebSocket }, keyOf(summary)];
  const actions = (path, value) => {
    const canSave = canCapture && !project.isWatching && !isContainer(value) && value !== null;
    return [...valueActions(path, value), canSave && ["Save to environment", () => openSaveValue(key, path, value, environment)]];
  };
  const hasPast = isFailure(summary) && entry.request && summary.source !== "single" && summary.source !== "fuzz";
  return [failures(entry, excerpts, (each) => each.proposal && !project.isWatching && acceptButton(key)), hasPast && changesButton(key), entry.request && requestLine(entry, curl), exchange(entry, actions)];
}

function acceptButton(key) {
  const accept = button("Accept this snapshot", action(async () => {
    const { file } = await send("POST", "step/accept-snapshot", key);
    accept.replaceWith(h("p.place", { role: "status" }, `Accepted, and written to ${file}.`));
  }));
  return accept;
}

export const methodBadge = (method) => h("span.method", { "data-method": method }, method);
export const statusBadge = (code) => h("span.code", { "data-class": String(code)[0] }, code);

function requestLine({ request, response }, curl) {
  const copy = curl && copyButton("Copy as curl", () => curl.command, curl.note && `Copied. ${curl.note}`);
  return h("div.request-line", methodBadge(request.method), h("code", clip(request.url ?? "", 1000)), request.method !== "LISTEN" && response?.status && statusBadge(response.status), copy);
}

function exchange(entry, actions) {
  const { request, response, assertions = [], race, set } = entry;
  const messages = messagesOf(entry);
  // An SSE step that was answered by something else has a body in place of events.
  const isStream = messages && !(entry.events && response?.body);
  const isWebhook = request?.method === "LISTEN";
  const hasBody = request && (entry.events || !messages) && (request.body ?? request.multipart ?? request.bodyFile) !== undefined;
  const offending = assertions.find((each) => each.item !== undefined)?.item;
  const all = [
    race && [counted("Race", race.length), () => raceTable(race)],
    isStream && [counted(entry.events ? "Events" : "Messages", number(messages.filter((each) => !each.isClose).length)), () => timelineView(messages, offending)],
    response && !isStream && [isWebhook ? "Received" : "Response", () => bodyView(response, actions)],
    response && [counted("Headers", members(response.headers ?? {}).length), () => responseHead(response)],
    request && !isWebhook && ["Request", () => h("div.stack", headerList(request.headers), hasBody && bodyView(request))],
    set && [counted("Set", members(set).length), () => jsonTree(set)],
    assertions.length > 0 && [counted("Assertions", assertions.length), () => pagedList("div", assertionRow).set(assertions)],
  ].filter(Boolean);
  return all.length ? tabs(all) : entry.status === "passed" && h("p.hint", "This step sends nothing and checks nothing.");
}

function raceTable(race) {
  return table(["Request", "Status", "Time"], race.map(({ status, durationMs }, index) => [index + 1, statusBadge(status), duration(durationMs)]));
}

function responseHead({ headers, redirects = [], url }) {
  const hops = redirects.map((hop) => h("p.hint", `${hop.status} from ${hop.url}`));
  return h("div.stack", hops, url && h("p.hint", `Answered by ${url}`), headerList(headers));
}

function assertionRow({ ok, message = "" }) {
  return h("div.assertion", statusMark(ok ? "passed" : "failed"), clip(message, 500));
}
