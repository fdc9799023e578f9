// A table of names and values that always ends in an empty row.

import { button, h, icon, textInput } from "../core/dom.js";

/** The values of the names in `concealed` show only while they are being edited. */
export function pairsEditor(noun, pairs, onChange, concealed = []) {
  const element = h("div.pairs", { oninput: changed });
  const all = () => [...element.children].map((row) => row.read());
  const read = () => all().filter(([name, value]) => name || value);

  function changed() {
    if (all().at(-1)?.some(Boolean) ?? true) element.append(pairRow(["", ""]));
    onChange(read());
  }

  function pairRow([name, value]) {
    const remove = () => {
      row.nextSibling.firstChild.focus();
      row.remove();
      changed();
    };
    const options = { value, placeholder: "Value", "aria-label": `${noun} value` };
    const row = h(
      "div.pair",
      textInput({ value: name, placeholder: noun, "aria-label": `${noun} name` }),
      // An input would drop line breaks.
      /[\r\n]/.test(value) ? h("textarea", { ...options, rows: 3 }) : textInput(options),
      button(icon("failed"), remove, { className: "quiet square", "aria-label": `Remove ${name || noun}` }),
    );
    const [nameField, valueField] = row.children;
    valueField.classList.toggle("concealed", concealed.includes(name));
    // A textarea turns CR into LF, so what has not been edited is given back as it came.
    const shown = valueField.value;
    row.read = () => [nameField.value === name ? name : nameField.value.trim(), valueField.value === shown ? value : valueField.value];
    row.firstName = name;
    return row;
  }

  element.append(...[...pairs, ["", ""]].map(pairRow));
  const renamed = () => [...element.children].map((row) => [row.firstName, row.read()[0]]).filter(([old, now]) => old && now && old !== now);
  return { element, read, renamed };
}
