// Why a step did not pass: each message, with its line of YAML beside what was expected and what came.

import { h } from "../core/dom.js";
import { clip } from "../core/format.js";
import { toJson, typeOf } from "../core/json.js";
import { textView } from "./body.js";
import { pagedList } from "./paged.js";
import { sourceLines } from "./source.js";

const LONGEST = 600;
const CONTEXT = 60;

/** `actionsFor(assertion)` gives what can be done about a failed one. */
export function failures({ error, location, hints = [], output = [], assertions = [], status }, excerpts, actionsFor) {
  if (status === "skipped") return h("p.hint", error ?? "Skipped.");
  const all = [...(error ? [{ message: error, location }] : []), ...assertions.filter((each) => !each.ok)];
  const list = pagedList("div.stack", (each) => failure(each, excerpts[each.location], actionsFor(each)), { size: 10 });
  return [all.length > 0 && list.set(all), output.length > 0 && textView(output.join("\n")), hints.map((hint) => h("p.advice", h("b", "Hint: "), hint))];
}

/** A check of a stream that no item met has a remark in place of an actual value. */
function hasTwoValues(assertion) {
  const { kind = "", item } = assertion;
  const isUnmatched = /^(event|message)\.(?!count)/.test(kind) && item === undefined;
  return "expected" in assertion && kind !== "bodySchema" && !isUnmatched;
}

function failure(assertion, excerpt, actions) {
  const { message = "", location, subject, differences, kind = "" } = assertion;
  const compared = differences ?? (hasTwoValues(assertion) ? [assertion] : []);
  const headline = differences && subject ? `${subject} differs` : message;
  const place = excerpt && h("p.place", location, excerpt.changed && " (the file has changed since this run)");
  // `notEquals: 7` did not expect 7, so any operand but that of `equals` goes under its matcher's name.
  const matcher = kind.split(".")[1];
  const wanted = differences || !matcher || matcher === "equals" ? "expected" : matcher;
  const pair = (each) => [h("p.place", each.path ?? subject ?? kind), comparison([wanted, each.expected], ["actual", each.actual], wanted === "expected")];
  return h(
    "div.failure",
    h("p.message", clip(headline, compared.length ? 240 : 2000)),
    h("div.beside", excerpt && h("div", place, excerpt.lines && sourceLines(excerpt)), compared.length > 0 && h("div", compared.map(pair))),
    actions,
  );
}

function comparison([wantedName, wanted], [gotName, got], shouldBeEqual) {
  const sides = contrasted(wanted, got, shouldBeEqual);
  const side = (tone, name, content) => h(`div.${tone}`, h("span.side", name), h("span", content));
  return h("div.diff", side("expected", wantedName, sides[0]), side("actual", gotName, sides[1]));
}

/** Two values to show. Of two texts that `shouldBeEqual`, the part in which they differ is marked. */
export function contrasted(left, right, shouldBeEqual = true) {
  const texts = [left, right].map((value) => toJson(value));
  if (shouldBeEqual && typeOf(left) === "string" && typeOf(right) === "string") return aroundTheChange(...texts);
  return texts.map((text) => (text === undefined ? h("i", "nothing") : clip(text, LONGEST)));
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
