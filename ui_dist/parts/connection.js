// Says when the server is gone or does not know this page, and keeps trying.

import { connection, get, pause } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { project, refreshProject } from "../core/project.js";

const RETRY_MS = 1500;
const ADVICE = {
  lost: () => [h("b", "The klaus server does not answer."), " Start it again with ", h("code", "klaus ui"), "."],
  refused: () => [
    h("b", "This page needs its link."),
    " Open the last one that ",
    h("code", "klaus ui"),
    " printed in the terminal: it changes with every start.",
  ],
};

export function connectionBanner() {
  const banner = h("div.banner", { role: "alert" });
  let isRetrying = false;
  connection.addEventListener("change", async () => {
    fill(banner, ADVICE[connection.state]?.());
    if (isRetrying || !project.folder || connection.state === "connected") return;
    isRetrying = true;
    await pause(RETRY_MS);
    const { folder } = await untilConnected(() => get("project"));
    isRetrying = false;
    if (folder === project.folder) refreshProject();
    else location.reload();
  });
  return banner;
}

export async function untilConnected(attempt) {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!error.isDisconnection) throw error;
    }
    await pause(RETRY_MS);
  }
}
