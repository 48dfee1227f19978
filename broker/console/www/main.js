// Shows the page that the URL names, or the sign-in form while the broker wants a key.

import { connection } from "./lib/api.js";
import { renewableSignal } from "./lib/poll.js";
import { currentRoute } from "./lib/router.js";
import { clusterPage } from "./pages/cluster.js";
import { hubFrame } from "./pages/hub-frame.js";
import { notFoundPage } from "./pages/not-found.js";
import { overviewPage } from "./pages/overview/overview.js";
import { signInPage } from "./pages/sign-in.js";
import { Shell } from "./ui/shell.js";

/**
 * A page lasts while only the URL's parameters change, so that its charts and the focus stay.
 * @typedef {object} Page
 * @property {import("./lib/dom.js").Child} content
 * @property {(params: import("./lib/router.js").Params, signal: AbortSignal) => void} [show] For each view.
 */

const PAGES = new Map([
  ["", overviewPage],
  ["cluster", clusterPage],
]);

const shell = new Shell();
const nextPageSignal = renewableSignal();
const nextViewSignal = renewableSignal();
/** @type {{place: string, page: Page} | undefined} */
let shown;
let signingIn = false;

function render() {
  if (signingIn) return;
  const route = currentRoute();
  const place = `${route.hub}/${route.page}`;
  const viewSignal = nextViewSignal();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  if (shown?.place !== place) {
    const signal = nextPageSignal();
    const page = route.hub ? hubFrame(route.hub, route.page, signal) : (PAGES.get(route.page) ?? notFoundPage)(signal);
    shell.show(page.content, route, signal);
    shown = { place, page };
  }
  shown.page.show?.(route.params, viewSignal);
}

function rebuild() {
  shown = undefined;
  render();
}

connection.addEventListener("unauthorized", () => {
  if (signingIn) return;
  signingIn = true;
  nextViewSignal();
  nextPageSignal();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  shell.showAlone(signInPage());
});
window.addEventListener("hashchange", render);
window.addEventListener("rebuild", rebuild);
render();
