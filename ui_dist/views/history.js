// What has run, newest first and grouped by run.

import { get, poll } from "../core/api.js";
import { button, fill, h, textInput } from "../core/dom.js";
import { project, watch } from "../core/project.js";
import { link, remember, setTitle } from "../core/router.js";
import { action, emptyState, errorState } from "../parts/notices.js";
import { pagedList } from "../parts/paged.js";
import { updateCards } from "../parts/run-card.js";
import { trendCharts } from "../parts/trend.js";

const PAGE = 30;
const RUNS_OPENED = 5;
const POLL_MS = 1500;

export async function historyView(main, parameters, signal) {
  setTitle("History");
  const results = h("div");
  const suggestions = { flow: new Set(), label: new Set() };
  let search = new AbortController();
  signal.addEventListener("abort", () => search.abort());

  function show(filters) {
    search.abort();
    search = new AbortController();
    return showRuns(results, filters, suggest, search.signal);
  }

  function suggest(entries) {
    for (const [name, known] of Object.entries(suggestions)) {
      const before = known.size;
      for (const entry of entries) if (entry[name]) known.add(entry[name]);
      if (known.size > before) fill(main.querySelector(`#known-${name}`), [...known].map((value) => h("option", { value })));
    }
  }

  const onFilter = (filters) => {
    remember(filters);
    show(filters).catch((error) => error.name === "AbortError" || fill(results, errorState(error)));
  };
  fill(main, h("div.page", h("header.heading", h("h1", "History"), filterBar(parameters, onFilter)), results));
  watch("flows", () => suggest((project.flows ?? []).map(({ name }) => ({ flow: name }))), signal);
  await show(parameters).catch((error) => error.name === "AbortError" || Promise.reject(error));
}

function filterBar(initial, onFilter) {
  const named = (name, label) => [
    textInput({ type: "search", name, value: initial[name] ?? "", placeholder: label, "aria-label": label, list: `known-${name}` }),
    h("datalist", { id: `known-${name}` }),
  ];
  const apply = (event) => {
    event.preventDefault();
    onFilter(Object.fromEntries(new FormData(form)));
  };
  const form = h(
    "form.filters",
    { onchange: apply, onsubmit: apply },
    named("flow", "Flow"),
    named("label", "Label"),
    h("label.row", "Until", h("input", { type: "date", name: "until", value: initial.until ?? "" })),
    h("label.row", h("input", { type: "checkbox", name: "failed", value: "1", checked: Boolean(initial.failed) }), "Failures only"),
  );
  return form;
}

/** Keeps the list up to date until `signal`. */
async function showRuns(results, { flow, label, failed, until }, suggest, signal) {
  const [cards, before] = [new Map(), endOfDay(until)];
  let [limit, charted, opened] = [PAGE, "", []];
  const list = pagedList("div.stack", (card) => card.element(opened.includes(card)), { size: Infinity });
  const more = button("Load more", action(() => load((limit += PAGE))), { className: "more" });
  const empty = nothingFound(flow || label || failed || until);
  const trend = h("div.stack", !flow && h("p.hint", "Choose a flow to chart each step's duration and failures."));

  async function load(wanted = limit) {
    const { runs, nextBefore } = await get("runs", { flow, label, failed, before, limit: wanted }, signal);
    if (wanted !== limit) return;
    const current = updateCards(cards, runs, { flow, failed });
    opened = current.slice(0, RUNS_OPENED);
    list.set(current);
    suggest(runs.map((run) => ({ flow: run.name, label: run.label })));
    [more.hidden, empty.hidden, trend.hidden] = [!nextBefore, current.length > 0, !current.length];
    if (!list.element.isConnected) fill(results, h("div.stack", empty, trend, list.element, more));
    const state = runs.map(({ runId, status }) => runId + status).join();
    if (flow && charted !== (charted = state)) fill(trend, await trendCharts({ flow, label, before }, signal));
  }

  await load();
  await poll(POLL_MS, load, signal);
}

function endOfDay(day) {
  const date = new Date(`${day}T24:00`);
  return Number.isNaN(date.getTime()) ? undefined : date.toISOString();
}

function nothingFound(isFiltered) {
  if (isFiltered) return emptyState("Nothing matches", ["Flows and labels match by their whole name. ", h("a", { href: link("history") }, "Clear the filters")]);
  return emptyState("Nothing has run yet", ["Every step that runs in this folder, here or with ", h("code", "klaus run"), ", is kept in .klaus/history."]);
}
