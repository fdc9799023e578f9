import { adoptToken } from "./core/api.js";
import { h } from "./core/dom.js";
import { listenForKeys } from "./core/keys.js";
import { loadProject, project, refreshProject } from "./core/project.js";
import { startRouter } from "./core/router.js";
import { connectionBanner, untilConnected } from "./parts/connection.js";
import { errorState } from "./parts/notices.js";
import { sidebar } from "./parts/sidebar.js";
import { applyTheme, topBar } from "./parts/top-bar.js";
import { environmentView } from "./views/environment.js";
import { flowView } from "./views/flow.js";
import { flowsView } from "./views/flows.js";
import { historyView } from "./views/history.js";
import { liveView } from "./views/live.js";
import { requestView } from "./views/request.js";
import { runView } from "./views/run.js";

const VIEWS = {
  request: requestView,
  flows: flowsView,
  flow: flowView,
  run: runView,
  live: liveView,
  history: historyView,
  environments: environmentView,
};
const WATCHER_VIEWS = { live: liveView, history: historyView, run: runView };

adoptToken();
applyTheme();
document.body.append(connectionBanner());
await untilConnected(loadProject);

const main = h("main", { tabIndex: -1 });
document.body.append(topBar(), h("div.columns", !project.isWatching && sidebar(), main));
startRouter(main, project.isWatching ? WATCHER_VIEWS : VIEWS, errorState);
listenForKeys();
// Flows are edited elsewhere, so coming back to the page is when they are likely to have changed.
addEventListener("focus", refreshProject);
