// Follows what any process runs in this folder, grouped by label.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { link, setTitle } from "../core/router.js";
import { entryOf, isFailure, markHistory } from "../core/steps.js";
import { emptyState } from "../parts/notices.js";
import { pagedList } from "../parts/paged.js";
import { judgeUnseen, RunCard } from "../parts/run-card.js";

const RECENT_STEPS = 1000;
const MOST_RUNS = 500;
// A run whose end is not recorded may have been killed, so it counts as going on only for this long after a step.
const ACTIVE_MS = 2000;

export async function liveView(main, parameters, signal) {
  setTitle("Live");
  const followHistory = await markHistory(signal);
  const recent = await get("history", { view: "summary", limit: RECENT_STEPS }, signal);
  const feed = new Feed();
  const heading = h("div", h("h1", "Live", h("span.pulse")), h("p.dim", "Steps appear as they finish, whichever process runs them in this folder."));
  fill(main, h("div.page", h("header.heading", heading), feed.element));
  feed.take(recent.entries.reverse(), recent.verdicts, recent.nextBefore ? "unknown" : null);
  judgeUnseen(feed.cards, recent.nextBefore, signal).catch(() => {});
  await followHistory(recent.entries, (steps, verdicts) => feed.take(steps, verdicts, null));
}

class Feed {
  // By when they began, so that nothing jumps about under the reader.
  cards = new Map();
  #labels = new Map();
  #order = 0;
  #list = pagedList("div.page-sections", (group) => group.element, { size: 20 });
  #empty = emptyState(
    "Waiting for a run",
    ["Start one in a terminal, or let an agent: ", h("code", "klaus run flows --label checkout")],
    ["Runs with the same ", h("code", "--label"), " or ", h("code", "KLAUS_LABEL"), " stay together."],
  );
  element = h("div", this.#empty, this.#list.element);

  take(steps, verdicts, unseen) {
    const changed = new Set();
    for (const step of steps) {
      const card = entryOf(this.cards, step.runId, () => this.#begin(step.label ?? "", unseen));
      card.add({ ...step, order: ++this.#order });
      card.lastEnd = Date.parse(step.startedAt) + (step.durationMs ?? 0);
      changed.add(card);
    }
    for (const [id, card] of this.cards) {
      const before = card.status;
      Object.assign(card, { isActive: Date.now() - card.lastEnd < ACTIVE_MS, verdict: verdicts[id] });
      if (changed.has(card) || card.status !== before) card.update();
    }
    if (steps.length) this.#arrange();
  }

  #begin(label, unseen) {
    return Object.assign(new RunCard(), { unseen, group: entryOf(this.#labels, label, () => labelGroup(label)) });
  }

  #arrange() {
    for (const id of [...this.cards.keys()].slice(0, -MOST_RUNS)) this.cards.delete(id);
    const byGroup = new Map();
    for (const card of [...this.cards.values()].reverse()) entryOf(byGroup, card.group, () => []).push(card);
    for (const [group, cards] of byGroup) group.show(cards);
    this.#list.set([...byGroup.keys()]);
    this.#empty.hidden = true;
  }
}

function labelGroup(label) {
  let newest;
  const facts = h("span.dim");
  const list = pagedList("div.stack", (card) => card.element(card === newest), { size: 4 });
  const title = h("h2", label ? h("a", { href: link("history", { label }) }, label) : "Without a label");
  const show = (cards) => {
    const failed = cards.filter((card) => isFailure(card.tally)).length;
    fill(facts, plural(cards.length, "recent run"), failed > 0 && `, ${failed} with failures`);
    [newest] = cards;
    list.set(cards);
  };
  return { element: h("section.stack", h("div.row", title, facts), list.element), show };
}
