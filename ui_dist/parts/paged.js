// A list that draws only as many items as have been asked for.

import { button, fill, h } from "../core/dom.js";
import { number } from "../core/format.js";

/**
 * `set(items)` keeps the elements of items that stay. Those that are `pinned` show wherever they stand;
 * `fromEnd` starts with the last ones.
 */
export function pagedList(selector, draw, { size = 100, pinned = () => false, fromEnd = false } = {}) {
  let items = [];
  let elements = new Map();
  let limit = size;
  const list = h(selector);
  const more = button("", () => set(items, limit * 2), { className: "quiet more", hidden: true });

  function set(newItems, newLimit = limit) {
    [items, limit] = [newItems, newLimit];
    let pins = 0;
    const isInPage = (index) => (fromEnd ? items.length - 1 - index : index) < limit;
    const shown = items.filter((item, index) => isInPage(index) || (pinned(item) && pins++ < limit));
    elements = new Map(shown.map((item) => [item, elements.get(item) ?? draw(item)]));
    arrange(list, [...elements.values()]);
    more.hidden = shown.length === items.length;
    fill(more, `Show ${fromEnd ? "earlier" : "more"} (${number(items.length - shown.length)} left)`);
    return element;
  }

  const element = h("div", fromEnd ? [more, list] : [list, more]);
  return { element, set };
}

/** Moves nothing that is already in its place, which would lose focus and scrolling. */
function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}
