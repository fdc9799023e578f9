// JSON that keeps every digit. A number that a double would round travels as a string behind a random mark.

const MARK = `exact${crypto.getRandomValues(new Uint32Array(2)).join("")}:`;
const MAY_LOSE_DIGITS = /\d[\d.]{15}|\d[eE][+-]?\d{3}[,\]}\s]/;
const QUOTES_AND_LONG_NUMBERS = /\\.|"|-?(?:\d[\d.]{15,}(?:[eE][+-]?\d+)?|\d[\d.]*[eE][+-]?\d{3,})/g;

export function parseJson(text) {
  return JSON.parse(MAY_LOSE_DIGITS.test(text) ? markLongNumbers(text) : text);
}

function markLongNumbers(text) {
  const pieces = [];
  let isInString = false;
  let done = 0;
  for (const { 0: found, index } of text.matchAll(QUOTES_AND_LONG_NUMBERS)) {
    if (found === '"') isInString = !isInString;
    else if (!isInString && String(Number(found)) !== found) {
      pieces.push(text.slice(done, index), `"${MARK}${found}"`);
      done = index + found.length;
    }
  }
  return pieces.join("") + text.slice(done);
}

export function toJson(value, indent) {
  return JSON.stringify(value, null, indent)?.replace(new RegExp(`"${MARK}([^"]*)"`, "g"), "$1");
}

export function typeOf(value) {
  if (value === null) return "null";
  if (typeof value === "string" && value.startsWith(MARK)) return "number";
  return Array.isArray(value) ? "array" : typeof value;
}

export const isContainer = (value) => typeof value === "object" && value !== null;
export const toText = (value, indent) => (typeOf(value) === "string" ? value : toJson(value, indent));

/** The object or array that `text` spells, if it does. */
export function containerIn(text) {
  try {
    return /^\s*[[{]/.test(text) ? parseJson(text) : undefined;
  } catch {
    return undefined;
  }
}

export function childPath(path, key) {
  if (typeof key === "number") return `${path}[${key}]`;
  if (/^[A-Za-z_]\w*$/.test(key)) return `${path}.${key}`;
  return `${path}['${JSON.stringify(key).slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "\\'")}']`;
}
