// The server reads the value from the response as it arrived, so one that is masked here can be saved too.

import { send } from "../core/api.js";
import { field, h, textInput } from "../core/dom.js";
import { project } from "../core/project.js";
import { openDialog, toast } from "./notices.js";

export function openSaveValue(step, suggestedPath) {
  if (!project.environments.length) return toast("There is no environment yet. Add one under Environments.", true);
  const key = textInput({ value: suggestedPath.match(/([A-Za-z_][\w-]*)[^A-Za-z_]*$/)?.[1] ?? "", required: true });
  const path = textInput({ value: suggestedPath, required: true });
  const environment = h("select", project.environments.map(({ name }) => h("option", { selected: name === project.env }, name)));
  const content = [
    field("Variable", key),
    field("JSONPath", path),
    field("Environment", environment),
    h("p.hint", "The real value is written to the file, even if it is masked here. Keep that file out of git if it is a secret."),
  ];
  openDialog("Save to environment", content, "Save", async () => {
    await send("POST", `environments/${encodeURIComponent(environment.value)}/capture`, { key: key.value, path: path.value, step });
    toast(`Saved {{${key.value.trim()}}} to ${environment.value}`);
  });
}
