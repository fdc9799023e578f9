// Turns the request in the form into a new flow file, with the checks and captures that were picked from its answer.

import { send } from "../core/api.js";
import { button, field, fill, h, icon, textInput } from "../core/dom.js";
import { clip } from "../core/format.js";
import { isContainer, isMasked, lastName, parseJson, toJson, typeOf } from "../core/json.js";
import { loadFlows, project } from "../core/project.js";
import { go } from "../core/router.js";
import { openDialog } from "../parts/notices.js";
import { requestOf } from "./draft.js";

const slug = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join("-") ?? "request";

/** Tells whether an answer is to the request as it now stands. */
export const identityOf = (fields) => toJson([requestOf(fields), fields.needs, project.env]);

export function pickActions(draft, path, value) {
  const others = (list) => draft.fields[list].filter((each) => each.path !== path);
  const [matcher, operand] = isContainer(value) || isMasked(value) ? ["type", typeOf(value)] : ["equals", value];
  const capture = () => {
    const taken = new Set(others("captures").map(({ name }) => name));
    let name = lastName(path);
    for (let count = 2; taken.has(name); count += 1) name = `${lastName(path)}${count}`;
    draft.change({ captures: [...others("captures"), { path, name }] });
  };
  return [
    ["Add check", () => draft.change({ checks: [...others("checks"), { path, matcher, operand: toJson(operand) }] })],
    ["Capture", capture],
  ];
}

export function pickedList(draft, signal) {
  const element = h("div.stack");
  const line = (list, kind, text) => (item) => {
    const remove = () => draft.change({ [list]: draft.fields[list].filter((other) => other !== item) });
    return h("div.line", h("span.chip", kind), h("code.about", text(item)), button(icon("failed"), remove, { className: "quiet", "aria-label": `Remove the ${kind} of ${item.path}` }));
  };
  const draw = () => {
    const lines = [
      ...draft.fields.checks.map(line("checks", "check", ({ path, matcher, operand }) => `${path} ${matcher} ${clip(operand, 200)}`)),
      ...draft.fields.captures.map(line("captures", "capture", ({ path, name }) => `${name}: ${path}`)),
    ];
    return fill(element, lines.length > 0 && [h("h2", "To be saved with the flow"), h("div.card.picked", lines)]);
  };
  draft.addEventListener("change", draw, { signal });
  return draw();
}

export function openSaveFlow(draft) {
  const { needs, checks, captures, answer } = draft.fields;
  const request = requestOf(draft.fields);
  const status = answer?.identity === identityOf(draft.fields) ? answer.status : undefined;
  const target = request.url.replace(/^(\w+:\/\/[^/]*|\{\{.*?\}\})|\?.*/g, "");
  const folder = project.flows?.[0]?.path.match(/^[^/]*\//)?.[0] ?? "flows/";
  const name = textInput({ value: `${request.method} ${target || "/"}`, required: true, oninput: suggestPath });
  const path = textInput({ required: true, oninput: () => (name.oninput = null) });
  const asserts = h("input", { type: "checkbox", checked: true });

  function suggestPath() {
    path.value = `${folder}${slug(name.value)}.yaml`;
  }

  suggestPath();
  const content = [
    field("Name", name),
    field("File", path),
    status ? h("label.row", asserts, `Assert that the status is ${status}`) : h("p.hint", "Send the request as it now stands, and its status can be asserted."),
    h("p.hint", "A credential that you typed in is saved as {{env.NAME}}, not as its value."),
  ];
  openDialog("Save as a flow", content, "Save", async () => {
    const saved = await send("POST", "flows", {
      ...{ name: name.value, path: path.value, env: project.env, request, needs },
      status: asserts.checked ? status : undefined,
      checks: checks.map((each) => ({ path: each.path, [each.matcher]: parseJson(`[${each.operand}]`)[0] })),
      capture: Object.fromEntries(captures.map((each) => [each.name, each.path])),
    });
    draft.change({ checks: [], captures: [] });
    loadFlows();
    go("flow", { path: saved.path, set: saved.variables.join(", ") });
  });
}
