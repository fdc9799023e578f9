// The fields of the Request screen.

import { send } from "../core/api.js";
import { button, field, fill, h, icon, textInput } from "../core/dom.js";
import { MAIN_ACTION } from "../core/keys.js";
import { project, watch } from "../core/project.js";
import { action, toast } from "../parts/notices.js";
import { pairsEditor } from "../parts/pairs.js";
import { tabs } from "../parts/tabs.js";
import { looksLikeJson } from "./draft.js";

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
const BODY_KINDS = { text: "JSON or text", form: "Form", multipart: "Form with files", file: "A file", graphql: "GraphQL" };
const AUTH_KINDS = { "": "None", bearer: "Bearer token", basic: "Basic", digest: "Digest" };
const LARGEST_UPLOAD = 32 << 20;

export class RequestForm {
  #draft;
  #signal;
  #method;

  /** `signal` tells that these fields have been left or replaced. */
  constructor(draft, signal) {
    [this.#draft, this.#signal] = [draft, signal];
  }

  get #fields() {
    return this.#draft.fields;
  }

  /** `onCurl(text)` takes a command that was pasted into the URL. */
  controls(onCurl, onSave) {
    const methods = [...new Set([...METHODS, this.#fields.method])];
    this.#method = this.#select("method", "Method", Object.fromEntries(methods.map((name) => [name, name])));
    const onpaste = (event) => {
      const text = event.clipboardData.getData("text");
      if (!/^\s*(\$ )?curl(\.exe)?\s/.test(text)) return;
      event.preventDefault();
      onCurl(text);
    };
    const url = textInput({ ...this.#bound("url", "URL"), onpaste, placeholder: "{{baseUrl}}/health, or paste a curl command", required: true, className: "mono" });
    const hasBody = (fields) => (fields.bodyKind !== "text" || fields.body) && "•";
    return [
      h("div.address", this.#method, url, h("button.primary", MAIN_ACTION, "Send"), button("Save as flow", onSave)),
      tabs([
        [this.#label("Query", (fields) => fields.query.length), () => this.#pairs("query", "Parameter")],
        [this.#label("Headers", (fields) => fields.headers.length), () => this.#pairs("headers", "Header")],
        [this.#label("Body", hasBody), () => this.#body()],
        [this.#label("Auth", (fields) => (fields.authKind || fields.needs) && "•"), () => this.#auth()],
        [this.#label("Options", (fields) => (fields.followRedirects || Object.keys(fields.rest).length) && "•"), () => this.#options()],
      ]),
    ];
  }

  /** An element whose content follows the draft. */
  #following(selector, content) {
    const element = h(selector);
    const draw = () => fill(element, content(this.#fields) || null);
    this.#draft.addEventListener("change", draw, { signal: this.#signal });
    return draw();
  }

  #label(name, count) {
    return [name, this.#following("span.count", count)];
  }

  #bound(name, label) {
    return { value: this.#fields[name], "aria-label": label, oninput: (event) => this.#draft.change({ [name]: event.target.value }) };
  }

  #select(name, label, choices, onchange) {
    const options = Object.entries(choices).map(([value, text]) => h("option", { value, selected: value === this.#fields[name] }, text));
    return h("select", { ...this.#bound(name, label), onchange }, options);
  }

  #pairs(name, noun) {
    return pairsEditor(noun, this.#fields[name], (value) => this.#draft.change({ [name]: value })).element;
  }

  #area(name, label, placeholder, rows) {
    return h("textarea", { ...this.#bound(name, label), rows, spellcheck: false, placeholder });
  }

  #body() {
    const editors = {
      text: () => h("div", this.#area("body", "Body", '{"name": "{{name}}"}', 7), this.#following("p.hint", ({ body }) => body && howItIsSent(body))),
      form: () => this.#pairs("form", "Field"),
      multipart: () => [this.#pairs("form", "Field"), this.#files()],
      file: () => this.#bodyFile(),
      graphql: () => [this.#area("graphql", "GraphQL query", "query { viewer { id } }", 6), this.#area("variables", "GraphQL variables", '{"id": "{{id}}"}', 2)],
    };
    const editor = h("div.stack", editors[this.#fields.bodyKind]());
    const onchange = () => {
      const { bodyKind, method } = this.#fields;
      if (bodyKind !== "text" && method === "GET") this.#draft.change({ method: (this.#method.value = "POST") });
      fill(editor, editors[bodyKind]());
    };
    return h("div.stack", h("div", this.#select("bodyKind", "Kind of content", BODY_KINDS, onchange)), editor);
  }

  #bodyFile() {
    const path = textInput({ ...this.#bound("bodyFile", "Path of the file"), placeholder: "A path in the project", className: "mono" });
    return h("div.address", path, filePicker("Choose a file", (file) => this.#draft.change({ bodyFile: (path.value = file) })));
  }

  #files() {
    const list = h("div.pairs");
    const set = (files) => {
      this.#draft.change({ files });
      fill(list, files.map(row));
    };
    const row = (pair) => {
      const oninput = (event) => {
        pair[0] = event.target.value;
        this.#draft.change({});
      };
      const remove = () => set(this.#fields.files.filter((other) => other !== pair));
      const name = textInput({ value: pair[0], "aria-label": "File's field", oninput });
      const shown = pair[1].file?.split("/").pop() ?? pair[1].value;
      return h("div.pair.file", name, h("code", shown), button(icon("failed"), remove, { className: "quiet square", "aria-label": "Remove the file" }));
    };
    set(this.#fields.files);
    return [list, h("div", filePicker("Add a file", (file) => set([...this.#fields.files, ["file", { file }]])))];
  }

  #auth() {
    const input = (name, label) => field(label, textInput({ ...this.#bound(name, label), className: name === "username" ? "mono" : "mono concealed" }));
    const login = h("div.fields");
    const draw = () => {
      const { authKind } = this.#fields;
      fill(login, authKind && (authKind === "bearer" ? input("token", "Token") : [input("username", "User name"), input("password", "Password")]));
    };
    const needs = h("label.field");
    watch("flows", () => {
      const flows = (project.flows ?? []).filter((flow) => !flow.error).map(({ path, name }) => [path, `${name} (${path})`]);
      fill(needs, h("span", "Log in first with"), this.#select("needs", "Log in first with", { "": "No flow", ...Object.fromEntries(flows) }));
    }, this.#signal);
    draw();
    const kind = field("Kind", this.#select("authKind", "Kind of auth", AUTH_KINDS, draw));
    return h("div.stack", h("div.fields", kind, needs), login, h("p.hint", "That flow runs before each request, which gets its cookies and its captures, such as {{token}}."));
  }

  #options() {
    const follows = h("input", { type: "checkbox", checked: this.#fields.followRedirects, onchange: () => this.#draft.change({ followRedirects: follows.checked }) });
    const forget = action(() => send("POST", "request/forget-cookies").then(() => toast("Cookies forgotten")));
    const describeRest = ({ rest }) =>
      Object.keys(rest).length > 0 && [`From the pasted command: ${Object.keys(rest).join(", ")}. `, button("Remove", () => this.#draft.change({ rest: {} }), { className: "quiet" })];
    return h(
      "div.stack",
      h("label.row", follows, "Follow redirects"),
      h("div.row.wrap", h("span.hint", "Cookies are kept from one request to the next, for each environment."), button("Forget cookies", forget, { className: "quiet" })),
      this.#following("p.hint", describeRest),
    );
  }
}

function howItIsSent(body) {
  if (!looksLikeJson(body)) return "Sent as typed. It is not JSON, so give it a Content-Type header.";
  return body.includes("{{") ? "Sent as typed, as JSON. The text of a variable goes in as it is, unescaped." : "Sent as typed, as JSON.";
}

/** `onPath` gets the path under which the server has put the chosen file. */
function filePicker(label, onPath) {
  const onchange = action(async () => {
    const [file] = input.files;
    input.value = "";
    if (file.size > LARGEST_UPLOAD) throw new Error(`A file above ${LARGEST_UPLOAD >> 20} MiB must lie in the project, and be named by its path.`);
    const url = await new Promise((resolve, reject) => {
      Object.assign(new FileReader(), { onload: (event) => resolve(event.target.result), onerror: (event) => reject(event.target.error) }).readAsDataURL(file);
    });
    onPath((await send("POST", "request/upload", { name: file.name, content: url.split(",")[1] })).path);
  });
  const input = h("input", { type: "file", hidden: true, onchange });
  return [input, button(label, () => input.click())];
}
