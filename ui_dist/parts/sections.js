// The charts and tables of a load test or of fuzzing, as the server has laid them out.

import { h, svg } from "../core/dom.js";
import { number } from "../core/format.js";
import { pagedList } from "./paged.js";

export function sectionList(sections) {
  const card = (section) => h(section.lines || section.bars ? "section.card.padded.chart" : "section.card.padded.wide", h("h2", section.title), content(section));
  return h("div.sections", sections.map(card));
}

function content(section) {
  if (section.lines) return lineChart(section);
  if (section.bars) return barChart(section.bars);
  if (section.rows) return table(section.headings, section.rows);
  return section.notes.map((text) => h("p.advice", text));
}

function lineChart({ title, lines, top, end }) {
  const frame = { viewBox: "0 -2 600 124", preserveAspectRatio: "none", role: "img", "aria-label": `${title} over time, up to ${top}` };
  return [
    h("div.heading.hint", top, h("span.legend", lines.map(({ name, tone }) => h(`span.${tone}`, name)))),
    svg("svg", frame, lines.map(({ path, tone }) => svg("path", { d: path, class: tone }))),
    h("div.heading.hint", h("span", "0"), h("span", end)),
  ];
}

function barChart(bars) {
  const max = Math.max(1, ...bars.map(([, count]) => count));
  return h("div.bars", bars.map(([name, value]) => [h("span", name), h("progress", { max, value, "aria-hidden": true }), h("span", number(value))]));
}

export function table(headings, rows) {
  const body = pagedList("tbody", (cells) => h("tr", cells.map((cell) => h("td", cell))));
  const [list, more] = body.set(rows).children;
  return h("div.table", h("table", h("thead", h("tr", headings.map((text) => h("th", text)))), list), more);
}
