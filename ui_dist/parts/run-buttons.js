// Cancel and Run again. They take each other's place, so neither may catch the second half of a double click.

import { send } from "../core/api.js";
import { button, fill, h, icon } from "../core/dom.js";
import { MAIN_ACTION } from "../core/keys.js";
import { project, runAgain, watch } from "../core/project.js";
import { failureCount } from "../core/runs.js";
import { action, openDialog } from "./notices.js";

const DOUBLE_CLICK_MS = 500;

export function runButtons(id, signal) {
  const stop = (body) => send("POST", `runs/${encodeURIComponent(id)}/cancel`, body);
  const askToSkip = () =>
    openDialog("Skip the clean-up?", h("p", "The remaining finally steps will not run, so what the flow created stays behind."), "Skip it", () => stop({ skipCleanup: true }));
  const cancel = deliberate("Cancel", () => stop({}));
  const skip = deliberate("Skip the clean-up…", askToSkip);
  const failed = deliberate("", () => runAgain(id, true));
  const again = deliberate("", () => runAgain(id, false), { className: "primary", ...MAIN_ACTION });
  let [chosenEnv, itsEnvironments] = ["", ""];

  function label() {
    const elsewhere = chosenEnv !== project.env && (project.env || project.configuredEnv || "the flows' own environment");
    fill(again, icon("play"), elsewhere ? `Run in ${elsewhere}` : "Run again");
    // What failed is rerun where it failed, whatever the top bar says.
    fill(failed, elsewhere ? `Rerun what failed in ${itsEnvironments || "no environment"}` : "Rerun what failed");
  }

  function update({ run, canCancel, isStopping }) {
    const isRunning = run.status === "running";
    const mayRepeat = !isRunning && !project.isWatching;
    const mayCancel = isRunning && canCancel && !project.isWatching;
    show(cancel, mayCancel && !isStopping, true);
    show(skip, mayCancel && isStopping, true);
    show(again, mayRepeat && run.canRunAgain, isStopping);
    const isSameAsAgain = run.canRunAgain && run.plannedFlows === 1 && !run.data;
    const hasUnpassed = run.plannedFlows > 0 && (failureCount(run.counts) > 0 || ["interrupted", "killed"].includes(run.status));
    show(failed, mayRepeat && run.canRerunFailed && hasUnpassed && !isSameAsAgain, isStopping);
    [chosenEnv, itsEnvironments] = [run.chosenEnv ?? "", run.environments?.join(", ")];
    label();
  }

  watch("environments", label, signal);
  return { elements: [cancel, skip, failed, again], update };
}

function deliberate(label, work, options = {}) {
  return button(label, action(work), { hidden: true, ...options });
}

function show(control, isShown, mayFollowAClick) {
  if (isShown && control.hidden && mayFollowAClick) {
    control.disabled = true;
    setTimeout(() => (control.disabled = false), DOUBLE_CLICK_MS);
  }
  control.hidden = !isShown;
}
