// A request's or response's body, whatever it holds.

import { button, h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { isContainer, toText } from "../core/json.js";
import { jsonTree } from "./json-tree.js";
import { copyButton } from "./notices.js";
import { pagedList } from "./paged.js";

const PIECE = 20_000;

export function bodyView({ body, bodyBase64, bodyFile, multipart, savedTo }, save) {
  const value = body ?? multipart;
  if (isContainer(value)) return jsonTree(value, save);
  if (body !== undefined && body !== "") return textView(toText(body));
  if (bodyBase64) return binaryView(Uint8Array.from(atob(bodyBase64), (each) => each.charCodeAt(0)));
  return h("p.hint", savedTo ? `Saved to ${savedTo}.` : bodyFile ? `The content of ${bodyFile}.` : "No body.");
}

export function textView(text) {
  const starts = Array.from({ length: Math.ceil(text.length / PIECE) }, (_, index) => index * PIECE);
  const pieces = pagedList("pre", (start) => h("span", text.slice(start, start + PIECE)), { size: 2 });
  const bar = h("div.path-bar", h("span.hint", plural(text.length, "character")), copyButton("Copy", () => text));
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
  const rows = Object.entries(headers).map(([name, value]) => [h("dt", name), h("dd", toText(value))]);
  return rows.length ? h("dl.pairs-list.mono", rows) : h("p.hint", "No headers.");
}
