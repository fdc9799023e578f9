// One request, sent without a flow.

import { followRun, send } from "../core/api.js";
import { button, fill, h, statusMark } from "../core/dom.js";
import { duration } from "../core/format.js";
import { parseJson } from "../core/json.js";
import { environmentInUse, project, showOwnEnvironment } from "../core/project.js";
import { setTitle } from "../core/router.js";
import { isFailure } from "../core/runs.js";
import { action, emptyState, problemList } from "../parts/notices.js";
import { stepDetail } from "../parts/step-detail.js";
import { runningRow, stepRow } from "../parts/step-row.js";
import { fieldsOf, openDraft, requestOf } from "../request/draft.js";
import { RequestForm } from "../request/form.js";
import { identityOf, openSaveFlow, pickActions, pickedList } from "../request/save.js";

export async function requestView(main, parameters, signal) {
  setTitle("Request");
  showOwnEnvironment("", signal);
  const draft = await openDraft(signal);
  const result = h("div.stack", introduction());
  const showFailure = (error) => error.name === "AbortError" || fill(result, h("p.card.padded.message", { role: "alert" }, error.message));

  async function show(answer) {
    const cancel = button("Cancel", action(() => send("POST", `runs/${encodeURIComponent(answer.runId)}/cancel`)));
    const stream = h("div");
    fill(result, h("div.row.late", statusMark("running"), h("b", "Waiting for the answer…"), cancel), stream);
    const [steps, problems] = [[], []];
    for await (const progress of followRun(answer.runId, signal)) {
      steps.push(...progress.steps);
      problems.push(...(progress.problems ?? []));
      fill(stream, progress.running?.filter((step) => step.itemCount).map((step) => h("div.card", runningRow(step))));
    }
    if (answer !== draft.fields.answer) return;
    const own = steps.find((step) => step.flow === "(single)") ?? steps[0];
    draft.change({ answer: { ...answer, status: own.httpStatus } });
    fill(result, problems.length ? problemList(problems) : answerView(own, steps, draft));
  }

  async function sendRequest() {
    const { fields } = draft;
    const identity = identityOf(fields);
    const { runId } = await send("POST", "runs/start", { request: requestOf(fields), needs: fields.needs, env: project.env }, signal);
    // What was picked from the answer to another URL would not hold for this one.
    const picks = fields.answer?.url === fields.url ? {} : { checks: [], captures: [] };
    draft.change({ answer: { runId, identity, url: fields.url }, ...picks });
    await show(fields.answer);
  }

  async function takeCurl(text) {
    const { request, notes } = await send("POST", "request/curl", { text }, signal);
    draft.change({ ...fieldsOf(parseJson(request)), answer: null, checks: [], captures: [] });
    drawForm();
    fill(result, notes.map((note) => h("p.advice", note)));
  }

  let drawn = new AbortController();
  function drawForm() {
    drawn.abort();
    drawn = new AbortController();
    const save = action(() => form.reportValidity() && openSaveFlow(draft));
    fill(form, new RequestForm(draft, AbortSignal.any([signal, drawn.signal])).controls((text) => takeCurl(text).catch(showFailure), save));
  }

  const form = h("form.card.padded.stack", { onsubmit: action(() => sendRequest().catch(showFailure)) });
  drawForm();
  fill(main, h("div.page", form, result, pickedList(draft, signal)));
  if (draft.fields.answer) await show(draft.fields.answer).catch((error) => (error.status === 404 ? fill(result, introduction()) : showFailure(error)));
}

function answerView(step, steps, draft) {
  const { httpStatus, durationMs } = step;
  const status = httpStatus >= 400 ? "failed" : step.status;
  const loginFailures = steps.filter((each) => each !== step && isFailure(each));
  const lacksEnvironment = !httpStatus && !environmentInUse() && draft.fields.answer.identity.includes("{{");
  const title = httpStatus ?? (loginFailures.length ? "The login failed" : "No response");
  const words = h("div.words", { role: "status" }, statusMark(status), h("h1", title), httpStatus && h("p", duration(durationMs)));
  return [
    h("section.verdict.brief", { "data-status": loginFailures.length ? "failed" : status }, words),
    lacksEnvironment && h("p.advice", "Variables come from an environment: choose one at the top of the page."),
    loginFailures.map((each) => h("div.card", stepRow(each, { open: true, withFlow: true }))),
    h("div.card", stepDetail(step, (path, value) => pickActions(draft, path, value))),
  ];
}

function introduction() {
  return emptyState(
    "Try a request",
    ["Any field may hold ", h("code", "{{variables}}"), " from the environment chosen above."],
    "Then click a value in the answer to check or capture it, and keep the request as a flow.",
  );
}
