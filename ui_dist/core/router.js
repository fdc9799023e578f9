// Every view has a URL of the form #/view?parameters.

import { connection, queryOf } from "./api.js";
import { fill } from "./dom.js";

export const route = Object.assign(new EventTarget(), { view: "", parameters: {}, mayLeave: () => true });
export const link = (view, parameters = {}) => `#/${view}${queryOf(parameters)}`;

export function go(view, parameters) {
  location.hash = link(view, parameters);
}

/** Changes the URL of the view that is showing, without drawing it again. */
export function remember(parameters) {
  history.replaceState(null, "", link(route.view, parameters));
}

export function setTitle(title) {
  document.title = `${title} · klaus`;
}

/** A view is `async (main, parameters, signal)`; the signal tells it that it has been left. The first is the home. */
export function startRouter(main, views, errorState) {
  let leaving = new AbortController();
  let awaitsServer = false;

  async function show() {
    leaving.abort();
    const { signal } = (leaving = new AbortController());
    const [, name, query] = location.hash.match(/^#?\/?([^?]*)(.*)$/s);
    const view = Object.hasOwn(views, name) ? name : Object.keys(views)[0];
    Object.assign(route, { view, parameters: Object.fromEntries(new URLSearchParams(query)), mayLeave: () => true });
    document.body.dataset.view = view;
    awaitsServer = false;
    route.dispatchEvent(new Event("change"));
    fill(main).scrollTop = 0;
    try {
      await views[view](main, route.parameters, signal);
    } catch (error) {
      if (signal.aborted) return;
      awaitsServer = error.isDisconnection;
      fill(main, errorState(error));
      if (error.status === undefined) throw error;
    }
  }

  addEventListener("hashchange", (event) => {
    if (route.mayLeave() || confirm("Leave without saving your changes?")) show();
    else history.replaceState(null, "", event.oldURL);
  });
  addEventListener("beforeunload", (event) => route.mayLeave() || event.preventDefault());
  connection.addEventListener("change", () => awaitsServer && connection.state === "connected" && show());
  show();
}
