// Follows what any process runs in this folder, grouped by label.

import { get, poll } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { link, setTitle } from "../core/router.js";
import { colourOf, entryOf, isFailure } from "../core/runs.js";
import { emptyState } from "../parts/notices.js";
import { pagedList } from "../parts/paged.js";
import { updateCards } from "../parts/run-card.js";

const RECENT_RUNS = 50;
const POLL_MS = 500;

export async function liveView(main, parameters, signal) {
  setTitle("Live");
  const [cards, labels] = [new Map(), new Map()];
  const list = pagedList("div.page-sections", (group) => group.element, { size: Infinity });
  const empty = emptyState(
    "Waiting for a run",
    ["Start one in a terminal, or let an agent: ", h("code", "klaus run flows --label checkout")],
    ["Runs with the same ", h("code", "--label"), " or ", h("code", "KLAUS_LABEL"), " stay together."],
  );

  async function load() {
    const { runs } = await get("runs", { limit: RECENT_RUNS }, signal);
    const byLabel = Map.groupBy(updateCards(cards, runs), (card) => card.run.label ?? "");
    list.set([...byLabel].map(([label, own]) => entryOf(labels, label, () => labelGroup(label)).show(own)));
    empty.hidden = byLabel.size > 0;
  }

  await load();
  const heading = h("div", h("h1", "Live", h("span.pulse")), h("p.dim", "Steps appear as they finish, whichever process runs them in this folder."));
  fill(main, h("div.page", h("header.heading", heading), empty, list.element));
  await poll(POLL_MS, load, signal);
}

function labelGroup(label) {
  let newest;
  const facts = h("span.dim");
  const isKept = (card) => card.isBeingRead || card.run.status === "running";
  const list = pagedList("div.stack", (card) => card.element(card === newest), { size: 4, pinned: isKept });
  const title = h("h2", label ? h("a", { href: link("history", { label }) }, label) : "Without a label");
  return {
    element: h("section.stack", h("div.row", title, facts), list.element),
    show(cards) {
      const failed = cards.filter(({ run }) => isFailure({ status: colourOf(run) })).length;
      fill(facts, plural(cards.length, "recent run"), failed > 0 && `, ${failed} with failures`);
      [newest] = cards;
      list.set(cards);
      return this;
    },
  };
}
