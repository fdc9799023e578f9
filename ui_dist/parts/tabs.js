import { button, fill, h } from "../core/dom.js";

/** Each tab is `[label, makeContent]`. Content is made when it is first shown, and then kept. */
export function tabs(definitions, first = 0) {
  const entries = definitions.filter(Boolean);
  const made = [];
  const panel = h("div.panel", { role: "tabpanel" });
  const buttons = entries.map(([label], index) => button(label, () => select(index), { role: "tab" }));

  function select(chosen) {
    buttons.forEach((each, index) => {
      each.setAttribute("aria-selected", index === chosen);
      each.tabIndex = index === chosen ? 0 : -1;
    });
    fill(panel, (made[chosen] ??= entries[chosen][1]()));
  }

  function onkeydown(event) {
    const next = buttons[buttons.indexOf(event.target) + { ArrowLeft: -1, ArrowRight: 1 }[event.key]];
    next?.focus();
    next?.click();
  }

  select(first);
  return h("div.tabs", h("div", { role: "tablist", onkeydown }, buttons), panel);
}

export const counted = (label, count) => [label, h("span.count", count || "")];
