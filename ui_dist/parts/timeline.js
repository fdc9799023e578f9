// The events of an SSE step, or the messages of a WebSocket in both directions, in the order they happened.

import { fill, folded, h, svg, textInput } from "../core/dom.js";
import { clip, exactTime, plural } from "../core/format.js";
import { asNumber, containerIn, toText } from "../core/json.js";
import { bodyView } from "./body.js";
import { pagedList } from "./paged.js";

const SLOTS = 200;

export function messagesOf({ events, request, response, timeline = {}, isWebSocket }) {
  const at = (direction, index) => asNumber(timeline[direction]?.[index]);
  if (events) return events.map((event, index) => ({ ...event, index, at: at("received", index) }));
  if (!isWebSocket || !response) return null;
  const binary = new Set(timeline.binary);
  const sent = (request.body ?? []).map((data, index) => ({ data: toText(data), at: at("sent", index), isSent: true }));
  const received = (response.body ?? []).map((data, index) => ({ data, index, at: at("received", index), event: binary.has(index) && "base64" }));
  // klaus answers a message sooner than a server can, so in a tie the received one came first.
  const all = (timeline.received ? [...received, ...sent] : [...sent, ...received]).sort((a, b) => (a.at ?? 0) - (b.at ?? 0));
  return timeline.close ? [...all, closeMessage(timeline.close)] : all;
}

function closeMessage({ atMs, code, reason }) {
  return { at: asNumber(atMs), event: "close", data: `${code} ${reason ?? ""}`.trim(), isClose: true };
}

/** The latest items of a stream that is still open. The newest stays in sight. */
export function openStreamView(items, count) {
  const message = (item) => {
    if (item.kind === "close") return closeMessage(item);
    return item.kind === "open" ? { at: item.atMs, event: "open", data: `${item.status}` } : { ...item, at: item.atMs, isSent: item.kind === "sent" };
  };
  const earlier = count > items.length && h("p.hint", `${plural(count - items.length, "earlier message")} will show when the step has ended.`);
  return h("div.viewer.open-stream", h("div.scroll", h("div.messages", earlier, items.map((item) => h("div.message-line", messageParts(message(item)))))));
}

/** `offending` is the position, among those received, of the one that failed a check. */
export function timelineView(messages, offending) {
  if (!messages.length) return h("p.hint", "Nothing was received.");
  const isOffending = ({ index }) => index !== undefined && index === offending;
  const list = pagedList("div.messages", (each) => messageRow(each, isOffending(each)), { pinned: (each) => isOffending(each) || each.isClose });
  const count = h("span.hint");
  const filter = textInput({ type: "search", placeholder: "Filter", "aria-label": "Filter messages", oninput: draw });

  function draw() {
    const wanted = filter.value.toLowerCase();
    const matching = messages.filter(({ event, data }) => !wanted || `${event || ""} ${data}`.toLowerCase().includes(wanted));
    fill(count, plural(matching.filter((each) => !each.isClose).length, "message"));
    list.set(matching, 100);
  }

  draw();
  const scroller = h("div.scroll", list.element);
  requestAnimationFrame(() => (scroller.scrollTop = (scroller.querySelector(".culprit")?.offsetTop ?? 0) - scroller.clientHeight / 2));
  return h("div.stack", strip(messages), h("div.viewer", scroller, h("div.path-bar", count, filter)));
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
  return h("div.strip", "0", svg("svg", frame, svg("path", { d: `M0 10h${SLOTS}` }), ticks(false), ticks(true)), exactTime(end));
}

function messageParts({ index, at, isSent, event, id, data }) {
  return [
    h("span.time", at !== undefined && exactTime(at)),
    h(isSent ? "span.sent" : "span.received", { title: isSent ? "sent" : "received" }, isSent ? "↑" : "↓"),
    event && h("span.chip", event),
    h("span.data", clip(data, 300)),
    id && h("span.hint", `id ${clip(id, 20)}`),
    index !== undefined && h("span.hint", { title: "Its index, for a check" }, `#${index}`),
  ];
}

function messageRow(message, isOffending) {
  return folded("details", h(isOffending ? "summary.culprit" : "summary", messageParts(message)), () => bodyView({ body: containerIn(message.data) ?? message.data, text: message.data }));
}
