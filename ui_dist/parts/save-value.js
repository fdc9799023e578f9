// The server reads the value from the response as it arrived, so one that is masked here can be saved too.

import { send } from "../core/api.js";
import { field, h, textInput } from "../core/dom.js";
import { isMasked, lastName } from "../core/json.js";
import { environmentInUse, project } from "../core/project.js";
import { openDialog, toast } from "./notices.js";

/** `usedEnvironment` is the one that the step ran with. No other is ever chosen for the user. */
export function openSaveValue(step, suggestedPath, value, usedEnvironment) {
  if (!project.environments.length) return toast("There is no environment yet. Add one under Environments.", true);
  const key = textInput({ value: lastName(suggestedPath), required: true });
  const path = textInput({ value: suggestedPath, required: true });
  const inUse = usedEnvironment ?? environmentInUse();
  const option = ({ name, protected: isProtected }) =>
    h("option", { value: name, disabled: Boolean(isProtected), selected: name === inUse && !isProtected }, name, isProtected && " (protected)");
  const environment = h("select", { required: true }, h("option", { value: "" }, "Choose…"), project.environments.map(option));
  const note = isMasked(value) && h("p.hint", "This is a secret. Its real value goes to .env, which git ignores, and the environment refers to it.");
  openDialog("Save to environment", [field("Variable", key), field("JSONPath", path), field("Environment", environment), note], "Save", async () => {
    const { saved } = await send("POST", `environments/${encodeURIComponent(environment.value)}/capture`, { key: key.value, path: path.value, step });
    toast(`Saved {{${key.value.trim()}}} to ${environment.value}${whereSecretsWent(saved)}`);
  });
}

export const whereSecretsWent = (saved = []) => saved.map(({ key, file, variable }) => `. The value of ${key} is ${variable} in ${file}`).join("");
