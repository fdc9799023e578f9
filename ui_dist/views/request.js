// One request, sent without a flow.

import { followRun, send } from "../core/api.js";
import { button, fill, h, statusMark, textInput } from "../core/dom.js";
import { duration } from "../core/format.js";
import { containerIn } from "../core/json.js";
import { MAIN_ACTION } from "../core/keys.js";
import { project } from "../core/project.js";
import { remember, setTitle } from "../core/router.js";
import { entryOf, isRefusal } from "../core/steps.js";
import { perTab } from "../core/storage.js";
import { action, emptyState } from "../parts/notices.js";
import { pairsEditor } from "../parts/pairs.js";
import { openSaveFlow } from "../parts/save-flow.js";
import { stepDetail } from "../parts/step-detail.js";
import { tabs } from "../parts/tabs.js";

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
const BLANK = { method: "GET", url: "", query: [], headers: [], body: "" };

export async function requestView(main, { run }, signal) {
  setTitle("Request");
  const draft = { ...BLANK, ...perTab.get("draft") };
  const result = h("div.stack", introduction());
  let status, latest;

  async function show(id) {
    latest = id;
    const cancel = button("Cancel", action(() => send("POST", `runs/${encodeURIComponent(id)}/cancel`)));
    fill(result, h("div.row.late", statusMark("running"), h("b", "Waiting for the answer…"), cancel));
    const steps = [];
    for await (const progress of followRun(id, signal)) steps.push(...progress.steps);
    if (id !== latest) return;
    status = steps[0].httpStatus;
    fill(result, answer(steps[0], draft));
  }

  const showFailure = (error) => fill(result, h("p.card.padded.message", { role: "alert" }, error.message));
  const onsubmit = action(async () => {
    try {
      const { runId } = await send("POST", "runs/start", { request: requestOf(draft), env: project.env }, signal);
      remember({ run: runId });
      await show(runId);
    } catch (error) {
      showFailure(error);
    }
  });
  const form = h("form.card.padded.stack", { onsubmit });
  const save = () => form.reportValidity() && openSaveFlow(requestOf(draft), status);
  fill(main, h("div.page", fill(form, controls(draft, save)), result));
  if (run) await show(run).catch(showFailure);
}

function controls(draft, save) {
  const counts = { query: h("span.count"), headers: h("span.count"), body: h("span.count") };
  const bodyKind = h("p.hint");
  function change(fields) {
    perTab.set("draft", Object.assign(draft, fields));
    for (const [name, count] of Object.entries(counts)) fill(count, draft[name].length > 0 && (name === "body" ? "•" : draft[name].length));
    fill(bodyKind, containerIn(draft.body) ? "Sent as JSON." : draft.body && "Not a JSON object or array, so it is sent as typed. Give it a Content-Type header.");
  }

  const bound = (name, label) => ({ value: draft[name], "aria-label": label, oninput: (event) => change({ [name]: event.target.value }) });
  const method = h("select", bound("method", "Method"), METHODS.map((name) => h("option", { selected: name === draft.method }, name)));
  const url = textInput({ ...bound("url", "URL"), placeholder: "{{baseUrl}}/health", required: true, className: "mono" });
  const pairs = (name, noun) => () => pairsEditor(noun, draft[name], (value) => change({ [name]: value })).element;
  const body = () => h("div", h("textarea", { ...bound("body", "Body"), rows: 7, spellcheck: false, placeholder: '{"name": "{{name}}"}' }), bodyKind);
  change({});
  return [
    h("div.address", method, url, h("button.primary", MAIN_ACTION, "Send"), button("Save as flow", save)),
    tabs([
      [["Query", counts.query], pairs("query", "Parameter")],
      [["Headers", counts.headers], pairs("headers", "Header")],
      [["Body", counts.body], body],
    ]),
  ];
}

function requestOf({ method, url, query, headers, body }) {
  const request = { method, url: url.trim() };
  if (query.length) request.query = byName(query, (values) => (values.length > 1 ? values : values[0]));
  if (headers.length) request.headers = byName(headers, (values) => values.join(", "));
  if (body) request.body = containerIn(body) ?? body;
  return request;
}

function byName(pairs, merge) {
  const groups = new Map();
  for (const [name, value] of pairs) entryOf(groups, name, () => []).push(value);
  return Object.fromEntries([...groups].map(([name, values]) => [name, merge(values)]));
}

function answer(step, draft) {
  const { httpStatus, durationMs } = step;
  const status = isRefusal({ ...step, source: "single" }) ? "failed" : step.status;
  const lacksEnvironment = !httpStatus && !project.env && JSON.stringify(draft).includes("{{");
  const words = h("div.words", { role: "status" }, statusMark(status), h("h1", httpStatus ?? "No response"), httpStatus && h("p", duration(durationMs)));
  return [
    h("section.verdict.brief", { "data-status": status }, words),
    lacksEnvironment && h("p.advice", "Variables come from an environment: choose one at the top of the page."),
    h("div.card", stepDetail(step)),
  ];
}

function introduction() {
  return emptyState(
    "Try a request",
    ["Any field may hold ", h("code", "{{variables}}"), " from the environment chosen above."],
    "Then click a value for its JSONPath, or keep the request as a flow.",
  );
}
