// The only way in which elements are made. Strings always become text nodes, so no data is ever markup.

const SVG = "http://www.w3.org/2000/svg";
const TICK = "M3.5 8.5l3 3 6-7";
const EXCLAMATION = "M8 3v6M8 12.5v.1";
const ICONS = {
  passed: TICK,
  unconfirmed: TICK,
  incomplete: EXCLAMATION,
  failed: "M4 4l8 8M12 4l-8 8",
  error: EXCLAMATION,
  skipped: "M4 8h8",
  interrupted: "M5 5h6v6H5z",
  killed: "M5 5h6v6H5z",
  unknown: "M8 8v.1",
  running: "M8 2a6 6 0 1 1-6 6",
  play: "M5 3l8 5-8 5z",
  edit: "M3 13l.7-3.2L11 2.5 13.5 5l-7.3 7.3z",
  theme: "M8 2a6 6 0 1 0 6 6 4.5 4.5 0 0 1-6-6z",
  keys: "M6 6a2 2 0 1 1 3 1.7c-.7.4-1 .8-1 1.8M8 12.5v.1",
};
const MEANINGS = {
  unconfirmed: "no failure so far, but not known to have finished",
  incomplete: "no failure, but some files could not be run",
  interrupted: "cancelled",
  killed: "killed before its end",
  unknown: "no verdict",
};

const isOptions = (value) => value?.constructor === Object;
const present = (children) => children.flat(Infinity).filter((each) => each || each === 0);

/** `h("a.chip", { href, "aria-label": text }, ...children)`. A name with a dash, and `role` or `list`, is an attribute. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(isOptions(children[0]) ? children.shift() : {})) {
    if (value === undefined) continue;
    if (/-|^role$|^list$/.test(name)) element.setAttribute(name, value);
    else element[name] = value;
  }
  element.append(...present(children));
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...present(children));
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: ICONS[name] }));
}

export function statusMark(status) {
  const known = Object.hasOwn(ICONS, status) ? status : "unknown";
  const title = MEANINGS[known] ?? known;
  return h("span.mark", { "data-status": known, role: "img", "aria-label": title, title }, icon(known));
}

export function button(label, onclick, options = {}) {
  return h("button", { type: "button", onclick, ...options }, label);
}

export function field(label, control) {
  return h("label.field", h("span", label), control);
}

export function textInput(options) {
  return h("input", { type: "text", spellcheck: false, autocomplete: "off", autocapitalize: "off", ...options });
}

/** A `details` whose content is made when it is first opened. */
export function folded(selector, summary, makeContent, open = false) {
  const details = h(selector, summary);
  let isMade = false;
  const make = () => {
    if (!details.open || isMade) return;
    isMade = true;
    details.append(makeContent());
  };
  details.addEventListener("toggle", make);
  details.open = open;
  make();
  return details;
}
