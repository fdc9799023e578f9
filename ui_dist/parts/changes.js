// What changed in a failed step's response since the step last passed, side by side.

import { getExact } from "../core/api.js";
import { button, fill, h } from "../core/dom.js";
import { moment, number } from "../core/format.js";
import { link } from "../core/router.js";
import { contrasted } from "./failures.js";
import { action } from "./notices.js";
import { table } from "./sections.js";

export function changesButton(key) {
  const element = h("div.changes");
  return fill(element, button("What changed since it last passed?", action(async () => fill(element, changeList(await getExact("step/changes", key))))));
}

function changeList({ lastPass, changes, omitted }) {
  if (!lastPass) return h("p.hint", "History has no earlier pass of this step in this environment.");
  const when = h("a", { href: link("run", { id: lastPass.runId }) }, moment(lastPass.startedAt));
  if (!changes.length) return h("p.hint", "The response is the same as at its last pass, ", when, ". So the flow or its variables changed, or it took too long.");
  const rows = changes.map(({ path, before, after }) => {
    const [old, now] = contrasted(before, after);
    return [path, h("div.expected", old), h("div.actual", now)];
  });
  return [table(["What changed", ["Last pass, ", when], "This run"], rows), omitted > 0 && h("p.hint", `And ${number(omitted)} more.`)];
}
