// An element with a data-key is what that key presses or focuses.

export const MAIN_ACTION = { "data-key": "main", title: "Ctrl+Enter" };
export const SHORTCUTS = [
  ["Ctrl+Enter", "Send, run or save"],
  ["1 … 5", "Request, Flows, Live, History, Environments"],
  ["/", "Search flows"],
  ["j, k", "Next and previous step or flow"],
  ["Enter", "Open or close it"],
  ["↑ ↓ ← →", "Move in a JSON tree"],
  ["?", "This list"],
];

export function listenForKeys() {
  addEventListener("keydown", (event) => {
    if (document.querySelector("dialog[open]") || event.altKey || event.isComposing) return;
    const isCommand = event.ctrlKey || event.metaKey;
    const isTyping = event.target.matches("input:not([type=checkbox]), textarea, select");
    if (isCommand ? event.key === "Enter" && press("main") : !isTyping && (move(event.key) || press(event.key))) {
      event.preventDefault();
    }
  });
}

function press(key) {
  const target = document.querySelector(`[data-key="${CSS.escape(key)}"]:not([hidden])`);
  if (target?.matches("input")) target.focus();
  else target?.click();
  return Boolean(target);
}

function move(key) {
  if (key !== "j" && key !== "k") return false;
  const scope = document.activeElement.closest("aside") ?? document.querySelector("main");
  const stops = [...scope.querySelectorAll("summary, .flow-link")].filter((each) => !each.closest("details:not([open]) > div"));
  const current = stops.indexOf(document.activeElement);
  stops[Math.max(0, current + (key === "j" ? 1 : -1))]?.focus();
  return true;
}
