// Flow files that do not load.

import { h, statusMark } from "../core/dom.js";
import { link } from "../core/router.js";
import { pagedList } from "./paged.js";

export const brokenList = (files) => h("div.card", pagedList("div", brokenRow).set(files));

function brokenRow(file) {
  return h("a.line", { href: link("flow", { path: file.path }) }, statusMark("error"), h("span.name", file.path), h("span.about", file.fault));
}
