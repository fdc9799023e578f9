// Edits an environment's variables. The server keeps the file's comments, order and $ settings.

import { get, send } from "../core/api.js";
import { button, field, fill, h, textInput } from "../core/dom.js";
import { MAIN_ACTION } from "../core/keys.js";
import { environmentInUse, loadEnvironments, project } from "../core/project.js";
import { go, link, route, setTitle } from "../core/router.js";
import { action, emptyState, errorState, openDialog, toast } from "../parts/notices.js";
import { pairsEditor } from "../parts/pairs.js";
import { whereSecretsWent } from "../parts/save-value.js";

export async function environmentView(main, parameters, signal) {
  await loadEnvironments();
  const name = parameters.name || environmentInUse() || project.environments[0]?.name;
  const content = name ? await editorOrFault(name, signal) : introduction();
  if (signal.aborted) return;
  setTitle(name ? `${name} · Environments` : "Environments");
  const choices = project.environments.map((each) =>
    h("a.button", { href: link("environments", { name: each.name }), "aria-current": each.name === name ? "page" : "false" }, each.name),
  );
  const heading = h("header.heading", h("h1", "Environments"), button("New environment", openNew));
  fill(main, h("div.page", heading, h("div.row.wrap", choices), content));
}

function introduction() {
  return emptyState("No environments yet", ["An environment is a file of variables, such as ", h("code", "baseUrl"), ", in environments/."]);
}

async function editorOrFault(name, signal) {
  const path = `environments/${encodeURIComponent(name)}`;
  try {
    return editor(h("form.card.padded.stack"), path, await get(path, {}, signal));
  } catch (error) {
    if (!error.status || error.isDisconnection) throw error;
    return errorState(error);
  }
}

function editor(form, path, environment) {
  const { file, values, settings, credentials } = environment;
  const stored = Object.entries(values);
  const save = h("button.primary", { ...MAIN_ACTION, disabled: true }, "Save");
  const fault = h("p.message", { role: "alert" });
  const onChange = (pairs) => (save.disabled = JSON.stringify(pairs) === JSON.stringify(stored));
  const table = pairsEditor("Variable", stored, onChange, credentials);
  const reread = async () => editor(form, path, await get(path));
  const reload = action(() => (save.disabled ? reread() : openDialog("Discard your changes?", h("p", `Reloading ${file} drops what you have not saved.`), "Discard and reload", reread)));
  route.mayLeave = () => save.disabled;
  form.onsubmit = action(async () => {
    try {
      const saved = await send("PUT", path, { values: distinct(table.read()), basedOn: values, renamed: Object.fromEntries(table.renamed()) });
      editor(form, path, saved);
      toast(`Saved ${file}${whereSecretsWent(saved.saved)}`);
    } catch (error) {
      fill(fault, error.message);
    }
  });
  return fill(
    form,
    h("div.row.wrap", h("code", file), settings.map((key) => h("span.chip", { title: "Edit this setting in the file" }, key))),
    environment.protected && h("p.advice", "Protected: the UI sends nothing with it. Use ", h("code", "klaus run --allow-protected"), "."),
    table.element,
    fault,
    h("div.heading", h("p.hint", "Comments and order are kept. A credential that you type goes to .env, which git ignores."), h("div.row", button("Reload", reload), save)),
  );
}

function distinct(pairs) {
  const repeated = pairs.find(([name], index) => pairs.findIndex(([other]) => other === name) < index);
  if (repeated) throw new Error(`There are two variables named "${repeated[0]}".`);
  return Object.fromEntries(pairs);
}

function openNew() {
  const name = textInput({ placeholder: "local", required: true });
  openDialog("New environment", field("Name", name), "Create", async () => {
    await send("POST", "environments", { name: name.value });
    go("environments", { name: name.value });
  });
}
