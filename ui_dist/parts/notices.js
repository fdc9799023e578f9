// Empty and error states, toasts and dialogs.

import { button, fill, h } from "../core/dom.js";
import { sourceLines } from "./source.js";

const TOAST_MS = 4000;
const LONG_TOAST = 40;

export function emptyState(title, ...explanation) {
  return h("div.empty", h("h2", title), explanation.map((each) => h("p", each)));
}

export function errorState(error) {
  if (error.isDisconnection) return emptyState("Waiting for klaus", "This view comes back when the server does.");
  if (error.problems?.length) return problemList(error.problems);
  return h("div.empty", { role: "alert" }, h("h2", error.status === 404 ? "Not found" : "That did not work"), h("p", error.message));
}

export function problemList(problems) {
  return h("div.card.padded.stack", { role: "alert" }, problems.map(problem));
}

function problem({ file, path, message, line, excerpt, hint }) {
  return h(
    "div.problem",
    h("p.message", path && `${path}: `, message),
    h("p.place", file, line && `:${line}`),
    excerpt && sourceLines({ first: line, line, lines: [excerpt] }),
    hint && h("p.hint", hint),
  );
}

export function toast(text, isError = false) {
  document.querySelector(".toast")?.remove();
  const note = h(isError ? "div.toast.bad" : "div.toast", { role: "status" }, text);
  document.body.append(note);
  setTimeout(() => note.remove(), isError || text.length > LONG_TOAST ? 2 * TOAST_MS : TOAST_MS);
}

/** A handler that runs once at a time, and whose failure is told in a toast. */
export function action(work) {
  let isBusy = false;
  return async (event) => {
    event?.preventDefault();
    // The second half of a double click may come after quick work is done.
    if (isBusy || event?.detail > 1) return;
    isBusy = true;
    try {
      await work();
    } catch (error) {
      if (error.name !== "AbortError") toast(error.message, true);
    }
    isBusy = false;
  };
}

/** `note` says what the copy lacks. By default that is any secret in it. */
export function copyButton(label, text, note) {
  const work = async () => {
    const content = text();
    await copy(content);
    toast(note || (content.includes("***") ? "Copied, with *** in place of secrets" : "Copied"));
  };
  return button(label, action(work), { className: "quiet" });
}

async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page that was reached by a network address has no clipboard API.
  const holder = h("textarea", { value: text });
  document.body.append(holder);
  holder.select();
  document.execCommand("copy");
  holder.remove();
}

/** With `submit`, a form that stays open and shows the error if it throws. */
export function openDialog(title, content, submitLabel, submit) {
  const fault = h("p.message", { role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    try {
      await submit();
      dialog.close();
    } catch (error) {
      fill(fault, error.message);
    }
  };
  const buttons = [button(submit ? "Cancel" : "Close", () => dialog.close()), submit && h("button.primary", submitLabel)];
  const form = h("form.stack", { onsubmit }, h("h2", title), content, fault, h("div.row.end", buttons));
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}
