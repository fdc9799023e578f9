// A request's or response's body, whatever it holds.

import { button, h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { containerIn, isContainer, members, toJson, toText } from "../core/json.js";
import { jsonTree } from "./json-tree.js";
import { copyButton } from "./notices.js";
import { pagedList } from "./paged.js";
import { tabs } from "./tabs.js";

const PIECE = 20_000;

/** `text` is a JSON body as it came, where the server has kept that. `actions` are those of a value in the tree. */
export function bodyView({ body, text, bodyBase64, bodyFile, multipart, savedTo }, actions) {
  if (multipart) return jsonTree(multipart);
  if (isContainer(body)) return treeAndRaw(body, actions, () => (text === undefined ? storedText(body) : textView(text)));
  const spelled = typeof body === "string" && containerIn(body);
  if (spelled) return treeAndRaw(spelled, actions, () => textView(body), 1);
  if (body !== undefined && body !== "") return textView(toText(body));
  if (bodyBase64) return binaryView(Uint8Array.from(atob(bodyBase64), (each) => each.charCodeAt(0)));
  if (savedTo) return h("p.hint", `Saved to ${savedTo}.`);
  return h("p.hint", bodyFile ? `The content of ${bodyFile}.` : "No body.");
}

function treeAndRaw(value, actions, raw, first = 0) {
  return h("div.views", tabs([["Tree", () => jsonTree(value, actions)], ["Raw", raw]], first));
}

const storedText = (value) => textView(toJson(value), "; history keeps no white space");

export function textView(text, note = "") {
  const starts = Array.from({ length: Math.ceil(text.length / PIECE) }, (_, index) => index * PIECE);
  const pieces = pagedList("pre", (start) => h("span", text.slice(start, start + PIECE)), { size: 2 });
  const bar = h("div.path-bar", h("span.hint", plural(text.length, "character"), note), copyButton("Copy", () => text));
  return h("div.viewer", h("div.text", { tabIndex: 0 }, pieces.set(starts)), bar);
}

function binaryView(bytes) {
  const download = () => {
    const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
    h("a", { href, download: "body.bin" }).click();
    URL.revokeObjectURL(href);
  };
  return h("div.row", h("span.hint", `Binary, ${plural(bytes.length, "byte")}.`), button("Download", download));
}

export function headerList(headers = {}) {
  const rows = members(headers).map(([name, value]) => [h("dt", name), h("dd", toText(value))]);
  return rows.length ? h("dl.pairs-list.mono", rows) : h("p.hint", "No headers.");
}
