// Lines of YAML with their numbers. `line` is the one to point at.

import { h } from "../core/dom.js";

const TOKENS = /(\{\{.*?\}\})|((?:^|\s)#.*)|((?<=^\s*(?:- )?|[{,] ?)[\w$-]+(?=:(?:\s|$)))/g;
const KINDS = ["template", "comment", "key"];

export function sourceLines({ first, line, lines }) {
  const rows = lines.map((text, index) =>
    h(first + index === line ? "div.culprit" : "div", h("span.line-number", first + index), h("span", highlighted(text))),
  );
  return h("div.source", { tabIndex: 0 }, h("div", rows));
}

function highlighted(text) {
  const pieces = [];
  let done = 0;
  for (const match of text.matchAll(TOKENS)) {
    pieces.push(text.slice(done, match.index), h(`span.${KINDS[match.slice(1).findIndex(Boolean)]}`, match[0]));
    done = match.index + match[0].length;
  }
  return [pieces, text.slice(done)];
}
