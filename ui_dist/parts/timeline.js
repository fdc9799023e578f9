// The events of an SSE step, or the messages of a WebSocket in both directions, in the order they happened.

import { fill, folded, h, svg, textInput } from "../core/dom.js";
import { clip, duration, plural } from "../core/format.js";
import { containerIn, toText } from "../core/json.js";
import { textView } from "./body.js";
import { jsonTree } from "./json-tree.js";
import { pagedList } from "./paged.js";

const SLOTS = 200;

export function messagesOf({ events, request, response, timeline = {} }) {
  if (events) return events.map((event, index) => ({ ...event, at: timeline.received?.[index] }));
  if (request?.method !== "WS" || !response) return null;
  const binary = new Set(timeline.binary);
  const sent = (request.body ?? []).map((data, index) => ({ data: toText(data), at: timeline.sent?.[index], isSent: true }));
  const received = (response.body ?? []).map((data, index) => {
    return { data, at: timeline.received?.[index], event: binary.has(index) && "base64" };
  });
  // klaus answers a message sooner than a server can, so in a tie the received one came first.
  const isTimed = Boolean(timeline.received);
  return (isTimed ? [...received, ...sent] : [...sent, ...received]).sort((a, b) => (a.at ?? 0) - (b.at ?? 0));
}

export function timelineView(messages) {
  if (!messages.length) return h("p.hint", "Nothing was received.");
  const list = pagedList("div.messages", messageRow);
  const count = h("span.hint");
  const filter = textInput({ type: "search", placeholder: "Filter", "aria-label": "Filter messages", oninput: draw });

  function draw() {
    const wanted = filter.value.toLowerCase();
    const matching = messages.filter(({ event, data }) => !wanted || `${event || ""} ${data}`.toLowerCase().includes(wanted));
    fill(count, plural(matching.length, "message"));
    list.set(matching, 100);
  }

  draw();
  return h("div.stack", strip(messages), h("div.viewer", h("div.scroll", list.element), h("div.path-bar", count, filter)));
}

/** When they came: received ones above the line, and sent ones below. */
function strip(messages) {
  const end = messages.at(-1).at;
  if (!end) return null;
  const ticks = (isSent) => {
    const slots = messages.filter((each) => Boolean(each.isSent) === isSent).map(({ at }) => Math.round((at / end) * SLOTS));
    const d = [...new Set(slots)].map((slot) => `M${slot} 10v${isSent ? 9 : -9}`).join("");
    return svg("path", { d, class: isSent ? "sent" : "received" });
  };
  const frame = { viewBox: `-1 0 ${SLOTS + 2} 20`, preserveAspectRatio: "none", "aria-hidden": true };
  return h("div.strip", "0", svg("svg", frame, svg("path", { d: `M0 10h${SLOTS}` }), ticks(false), ticks(true)), duration(end));
}

function messageRow({ at, isSent, event, id, data }) {
  const summary = h(
    "summary",
    h("span.time", at !== undefined && duration(at)),
    h(isSent ? "span.sent" : "span.received", { title: isSent ? "sent" : "received" }, isSent ? "↑" : "↓"),
    event && h("span.chip", event),
    h("span.data", clip(data, 300)),
    id && h("span.hint", `id ${clip(id, 20)}`),
  );
  return folded("details", summary, () => {
    const value = containerIn(data);
    return value ? jsonTree(value) : textView(data);
  });
}
