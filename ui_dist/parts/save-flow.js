// Turns the request in the form into a new flow file.

import { send } from "../core/api.js";
import { field, h, textInput } from "../core/dom.js";
import { loadFlows, project } from "../core/project.js";
import { go } from "../core/router.js";
import { openDialog } from "./notices.js";

const slug = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join("-") ?? "request";

/** `status` is what the request was last answered with, if it was. */
export function openSaveFlow(request, status) {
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
    status && h("label.row", asserts, `Assert that the status is ${status}`),
    h("p.hint", "A credential that you typed in is saved as {{env.NAME}}, not as its value."),
  ];
  openDialog("Save as a flow", content, "Save", async () => {
    const flow = { name: name.value, path: path.value, env: project.env, request, status: asserts.checked ? status : undefined };
    const saved = await send("POST", "flows", flow);
    loadFlows();
    go("flow", { path: saved.path, set: saved.variables.join(", ") });
  });
}
