// What has run, newest first and grouped by run.

import { get } from "../core/api.js";
import { button, fill, h, textInput } from "../core/dom.js";
import { project, watch } from "../core/project.js";
import { link, remember, setTitle } from "../core/router.js";
import { entryOf } from "../core/steps.js";
import { action, emptyState, errorState } from "../parts/notices.js";
import { pagedList } from "../parts/paged.js";
import { judgeUnseen, RunCard } from "../parts/run-card.js";
import { trendChart } from "../parts/trend.js";

const PAGE = 100;

export async function historyView(main, parameters, signal) {
  setTitle("History");
  const results = h("div");
  const suggestions = { flow: new Set(), label: new Set() };
  let search = new AbortController();
  signal.addEventListener("abort", () => search.abort());

  function show(filters) {
    search.abort();
    search = new AbortController();
    return showEntries(results, filters, suggest, search.signal);
  }

  function suggest(entries) {
    for (const [name, known] of Object.entries(suggestions)) {
      for (const entry of entries) if (entry[name]) known.add(entry[name]);
      fill(main.querySelector(`#known-${name}`), [...known].map((value) => h("option", { value })));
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

async function showEntries(results, { flow, label, failed, until }, suggest, signal) {
  const cards = new Map();
  const list = pagedList("div.stack", (card) => card.element(true), { size: Infinity });
  const more = button("Load more", action(load), { className: "more" });
  let before = endOfDay(until);
  let order = 0;

  async function load() {
    const page = await get("history", { flow, label, failed, before, view: "summary", limit: PAGE }, signal);
    const isPartial = page.nextBefore || flow || until;
    for (const step of page.entries) {
      const card = entryOf(cards, step.runId, () => Object.assign(new RunCard(), { unseen: isPartial && !failed ? "unknown" : null }));
      card.add({ ...step, order: --order });
    }
    for (const id of new Set(page.entries.map((step) => step.runId))) Object.assign(cards.get(id), { verdict: page.verdicts[id] }).update();
    list.set([...cards.values()]);
    suggest(page.entries);
    [before, more.hidden] = [page.nextBefore, !page.nextBefore];
    judgeUnseen(cards, page.entries.at(-1)?.startedAt, signal).catch(() => {});
  }

  await load();
  if (!cards.size) return fill(results, nothingFound(flow || label || failed || until));
  const trend = h("div", !flow && h("p.hint", "Choose a flow to chart each step's duration and failures."));
  fill(results, h("div.stack", trend, list.element, more));
  if (flow) fill(trend, await trendChart({ flow, label }, signal));
}

function endOfDay(day) {
  const date = new Date(`${day}T24:00`);
  return Number.isNaN(date.getTime()) ? undefined : date.toISOString();
}

function nothingFound(isFiltered) {
  if (isFiltered) return emptyState("Nothing matches", ["Flows and labels match by their whole name. ", h("a", { href: link("history") }, "Clear the filters")]);
  return emptyState("Nothing has run yet", ["Every step that runs in this folder, here or with ", h("code", "klaus run"), ", is kept in .klaus/history."]);
}
