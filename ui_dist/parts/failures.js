// Why a step did not pass: each message, with its line of YAML beside what was expected and what came.

import { h } from "../core/dom.js";
import { clip } from "../core/format.js";
import { toJson } from "../core/json.js";
import { pagedList } from "./paged.js";
import { sourceLines } from "./source.js";

const LONGEST = 600;
const CONTEXT = 60;

export function failures({ error, location, hints = [], assertions = [], status }, excerpts) {
  if (status === "skipped") return h("p.hint", error ?? "Skipped.");
  const all = [...(error ? [{ message: error, location }] : []), ...assertions.filter((each) => !each.ok)];
  const list = pagedList("div.stack", (each) => failure(each, excerpts[each.location]), { size: 10 });
  return [all.length > 0 && list.set(all), hints.map((hint) => h("p.advice", h("b", "Hint: "), hint))];
}

function failure(assertion, excerpt) {
  const { message = "", location, differences, kind = "" } = assertion;
  const compared = differences ?? ("expected" in assertion && kind !== "bodySchema" ? [assertion] : []);
  const isExact = Boolean(differences) || kind.endsWith("equals");
  const place = excerpt && h("p.place", location, excerpt.changed && " (the file has changed since)");
  return h(
    "div.failure",
    h("p.message", clip(differences ? message.split(": expected ")[0] : message, compared.length ? 240 : 2000)),
    h(
      "div.beside",
      excerpt && h("div", place, sourceLines(excerpt)),
      compared.length > 0 && h("div", compared.map((each) => difference(each, isExact, kind))),
    ),
  );
}

function difference({ path, expected, actual }, isExact, kind) {
  const texts = [expected, actual].map((value) => toJson(value));
  const marks = isExact && typeof expected === "string" && typeof actual === "string";
  const [wanted, got] = marks ? aroundTheChange(...texts) : texts.map((text) => text && clip(text, LONGEST));
  const side = (name, content) => h(`div.${name}`, h("span.side", name), h("span", content ?? h("i", "nothing")));
  return [h("p.place", path ?? kind), h("div.diff", side("expected", wanted), side("actual", got))];
}

/** Marks what lies between the common start and the common end, and cuts those short. */
function aroundTheChange(left, right) {
  const shortest = Math.min(left.length, right.length);
  let [start, end] = [0, 0];
  while (start < shortest && left[start] === right[start]) start += 1;
  while (end < shortest - start && left.at(-1 - end) === right.at(-1 - end)) end += 1;
  return [left, right].map((text) => [
    (start > CONTEXT ? "…" : "") + text.slice(Math.max(0, start - CONTEXT), start),
    h("mark", clip(text.slice(start, text.length - end), LONGEST)),
    clip(text.slice(text.length - end), CONTEXT),
  ]);
}
