// JSON as it was written. JavaScript would respell 1.0, round long numbers and move keys such as "404" to the front,
// so those travel as strings behind a random mark.

const MARK = `exact${crypto.getRandomValues(new Uint32Array(2)).join("")}:`;
const NUMBER_AT_RISK = /-?(?:\d[\d.]*[eE][+-]?\d+|\d[\d.]{15,}|\d+\.\d*0(?!\d)|0\.0{6}\d+)|-0(?![.\d])/;
const INDEX_KEY = /"\d+"(?=\s*:)/;
const MAY_CHANGE = new RegExp(`(?:${NUMBER_AT_RISK.source})[,\\]}\\s]|${INDEX_KEY.source}`);
const TOKENS = new RegExp(`\\\\.|${INDEX_KEY.source}|"|(?<![\\d.])(?:${NUMBER_AT_RISK.source})`, "g");

export function parseJson(text) {
  return JSON.parse(MAY_CHANGE.test(text) ? withMarks(text) : text);
}

function withMarks(text) {
  const pieces = [];
  let isInString = false;
  let done = 0;
  for (const { 0: found, index } of text.matchAll(TOKENS)) {
    if (found === '"') isInString = !isInString;
    else if (!isInString && String(Number(found)) !== found) {
      pieces.push(text.slice(done, index), found[0] === '"' ? `"${MARK}key${found.slice(1)}` : `"${MARK}${found}"`);
      done = index + found.length;
    }
  }
  return pieces.join("") + text.slice(done);
}

export function toJson(value, indent) {
  const marked = new RegExp(`"${MARK}(key)?([^"]*)"`, "g");
  return JSON.stringify(value, null, indent)?.replace(marked, (_, isKey, text) => (isKey ? `"${text}"` : text));
}

export const keyName = (key) => (typeof key === "string" ? key.replace(`${MARK}key`, "") : key);
export const members = (object) => Object.entries(object).map(([key, value]) => [keyName(key), value]);
export const fromMembers = (pairs) => Object.fromEntries(pairs.map(([name, value]) => [/^\d+$/.test(name) ? `${MARK}key${name}` : name, value]));
export const asNumber = (value) => (typeof value === "string" ? Number(value.slice(MARK.length)) : value);

export function typeOf(value) {
  if (value === null) return "null";
  if (typeof value === "string" && value.startsWith(MARK)) return "number";
  return Array.isArray(value) ? "array" : typeof value;
}

export const isContainer = (value) => typeof value === "object" && value !== null;
export const toText = (value, indent) => (typeOf(value) === "string" ? value : toJson(value, indent));
export const isMasked = (value) => toText(value).includes("***");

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

/** The last name in a JSONPath, as a name for a variable. */
export const lastName = (path) => path.match(/([A-Za-z_][\w-]*)[^A-Za-z_]*$/)?.[1] ?? "value";
