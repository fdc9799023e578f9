// One step in full, fetched when it is wanted.

import { get } from "../core/api.js";
import { fill, h, statusMark } from "../core/dom.js";
import { clip, number } from "../core/format.js";
import { keyOf } from "../core/steps.js";
import { bodyView, headerList } from "./body.js";
import { failures } from "./failures.js";
import { copyButton } from "./notices.js";
import { pagedList } from "./paged.js";
import { openSaveValue } from "./save-value.js";
import { counted, tabs } from "./tabs.js";
import { messagesOf, timelineView } from "./timeline.js";

export function stepDetail(summary) {
  const element = h("div.detail.stack", h("p.hint.late", "Loading…"));
  const load = () =>
    get("step", keyOf(summary)).then(
      (view) => fill(element, content(view, summary)),
      (error) => fill(element, h("p.message", error.message, " ", h("button.quiet", { onclick: load }, "Try again"))),
    );
  load();
  return element;
}

function content({ head, detail, curl, excerpts, canCapture }, summary) {
  const entry = { ...head, ...detail };
  const save = canCapture && ((path) => openSaveValue(keyOf(summary), path));
  return [failures(entry, excerpts), entry.request && [requestLine(entry, curl), exchange(entry, save)]];
}

export const methodBadge = (method) => h("span.method", { "data-method": method }, method);
export const statusBadge = (code) => h("span.code", { "data-class": String(code)[0] }, code);

function requestLine({ request, response }, curl) {
  return h(
    "div.request-line",
    methodBadge(request.method),
    h("code", clip(request.url ?? "", 1000)),
    response && statusBadge(response.status),
    curl && copyButton("Copy as curl", () => curl),
  );
}

function exchange(entry, save) {
  const { request, response, assertions = [] } = entry;
  const messages = messagesOf(entry);
  // An SSE step that was answered by something else has a body in place of events.
  const isStream = messages && !(entry.events && response?.body);
  const hasBody = request.method !== "WS" && (request.body ?? request.multipart ?? request.bodyFile) !== undefined;
  return tabs([
    isStream && [counted(entry.events ? "Events" : "Messages", number(messages.length)), () => timelineView(messages)],
    response && !isStream && ["Response", () => bodyView(response, save)],
    response && [counted("Headers", Object.keys(response.headers ?? {}).length), () => responseHead(response)],
    ["Request", () => h("div.stack", headerList(request.headers), hasBody && bodyView(request))],
    assertions.length > 0 && [counted("Assertions", assertions.length), () => pagedList("div", assertionRow).set(assertions)],
  ]);
}

function responseHead({ headers, redirects = [], url }) {
  const hops = redirects.map((hop) => h("p.hint", `${hop.status} from ${hop.url}`));
  return h("div.stack", hops, url && h("p.hint", `Answered by ${url}`), headerList(headers));
}

function assertionRow({ ok, message = "" }) {
  return h("div.assertion", statusMark(ok ? "passed" : "failed"), clip(message, 500));
}
