// A collapsible tree that draws only what is open. Choosing a row gives its JSONPath.

import { button, fill, h } from "../core/dom.js";
import { clip, plural } from "../core/format.js";
import { childPath, isContainer, isMasked, keyName, toJson, toText, typeOf } from "../core/json.js";
import { copyButton } from "./notices.js";
import { pagedList } from "./paged.js";

const ROWS_OPEN_AT_FIRST = 60;
const LONGEST_VALUE = 2000;

/** `actions(path, value)` gives what else can be done with a value, as `[label, work]`. */
export function jsonTree(value, actions = () => []) {
  const bar = h("div.path-bar", h("span.hint", "Click a value for its JSONPath."));
  const tree = h("div.tree", { role: "tree", "aria-label": "JSON", onkeydown: (event) => navigate(tree, event) });

  function choose(row, path, chosen) {
    for (const other of tree.querySelectorAll("[tabindex='0']")) Object.assign(other, { tabIndex: -1, ariaSelected: "false" });
    Object.assign(row, { tabIndex: 0, ariaSelected: "true" });
    fill(
      bar,
      h("code", path),
      copyButton("Copy path", () => path),
      !isContainer(chosen) && isMasked(chosen) ? h("span.hint", "A secret: this page never gets its value") : copyButton("Copy value", () => toText(chosen, 2)),
      actions(path, chosen).map((each) => each && button(...each, { className: "quiet" })),
    );
  }

  tree.append(node("$", value, "$", { choose, rowsLeft: ROWS_OPEN_AT_FIRST }));
  tree.querySelector(".tree-row").tabIndex = 0;
  return h("div.viewer", tree, bar);
}

function node(key, value, path, context) {
  const keys = keysOf(value);
  const label = h(typeof key === "number" ? "span.index" : "span.key", clip(String(key), 200) || '""');
  const row = h("div.tree-row", { role: "treeitem", tabIndex: -1 }, label, preview(value, keys));
  const element = h("div", row);
  row.onfocus = () => context.choose(row, path, value);
  if (!keys.length) return element;

  row.setOpen = (isOpen) => {
    row.setAttribute("aria-expanded", isOpen);
    const list = isOpen && pagedList("div.branch", (each) => node(keyName(each), value[each], childPath(path, keyName(each)), context));
    row.nextSibling?.remove();
    if (!list) return;
    context.rowsLeft -= keys.length;
    element.append(list.set(keys));
  };
  row.onclick = () => row.setOpen(!row.nextSibling);
  row.setOpen(path === "$" || keys.length <= context.rowsLeft);
  return element;
}

function keysOf(value) {
  if (Array.isArray(value)) return [...value.keys()];
  return isContainer(value) ? Object.keys(value) : [];
}

function preview(value, keys) {
  if (!isContainer(value)) return h(`span.${typeOf(value)}`, clip(toJson(value), LONGEST_VALUE));
  if (Array.isArray(value)) return h("span.size", keys.length ? `[${plural(keys.length, "item")}]` : "[]");
  const glimpse = keys.slice(0, 4).map((key) => keyName(key) + (isContainer(value[key]) ? "" : `: ${clip(toJson(value[key]), 30)}`));
  return h(keys.length ? "span.size.glimpse" : "span.size", `{${clip(glimpse.join(", "), 120)}${keys.length > 4 ? ", …" : ""}}`);
}

function navigate(tree, event) {
  const rows = [...tree.querySelectorAll(".tree-row")];
  const row = event.target;
  const moves = {
    ArrowDown: () => rows[rows.indexOf(row) + 1]?.focus(),
    ArrowUp: () => rows[rows.indexOf(row) - 1]?.focus(),
    ArrowRight: () => (row.nextSibling ? moves.ArrowDown() : row.setOpen?.(true)),
    ArrowLeft: () => (row.nextSibling ? row.setOpen(false) : row.closest(".branch")?.parentNode.previousSibling.focus()),
    Enter: () => row.click(),
  };
  if (!rows.includes(row) || !moves[event.key] || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  moves[event.key]();
}
