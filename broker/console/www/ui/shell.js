// What surrounds every page: the list of hubs, the theme, who is signed in, and word of a broker that is away.

import { connection, get, listHubs } from "../lib/api.js";
import { credentials, setCredentials } from "../lib/credentials.js";
import { h, update } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { hubUrl } from "../lib/router.js";
import { isDark, theme, toggleTheme } from "../lib/theme.js";
import { kindOf } from "./hub-parts.js";
import { icon } from "./icons.js";
import { iconButton, notice } from "./parts.js";

/** @import { BrokerNode, Hub } from "../../api.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Route } from "../lib/router.js" */

const LISTED_MAX = 50;
// The list is quick to make, so a broker that takes this long is as good as away.
const LIST_MS_MAX = 10_000;

function signOut() {
  setCredentials(null);
  location.reload(); // So that nothing seen with the key stays in memory.
}

/** Undefined if the broker has to be asked again. @param {AbortSignal} signal */
const isClustered = (signal) =>
  get("node", {}, signal).then(
    (/** @type {BrokerNode} */ { node }) => node != null,
    (error) => (error.status === 403 ? false : undefined),
  );

export class Shell {
  /** @type {Hub[]} */
  #hubs = [];
  /** @type {boolean | undefined} Asked once, since it changes only with the broker's settings. */
  #clustered;
  #links = h("nav", { "aria-label": "Hubs" });
  #tools = h("div", { class: "account" });
  #main = h("main", { tabindex: -1 });
  #banner = h("div", { class: "banner", role: "alert" });
  #page = h("div", { class: "page" });

  constructor() {
    const brand = h("a", { class: "brand", href: "#/" }, h("img", { src: "console/icon.svg", alt: "" }), "braid");
    const skip = h("button", { class: "skip button", onclick: () => this.#main.focus() }, "Skip to content");
    this.#main.append(this.#banner, this.#page);
    document.body.append(h("header", { class: "sidebar" }, skip, brand, this.#links, this.#tools), this.#main);

    const away = [h("strong", {}, "The broker is not answering. "), "What is shown may be out of date. Still trying…"];
    connection.addEventListener(
      "offline",
      () => this.#banner.hasChildNodes() || update(this.#banner, notice("bad", away)),
    );
    connection.addEventListener("online", () => update(this.#banner));
    theme.addEventListener("change", () => this.#drawTools());
  }

  /** @param {Child} content @param {Route} route @param {AbortSignal} signal */
  show(content, route, signal) {
    this.#place(content);
    this.#drawLinks(route);
    poll(signal, async () => {
      const limited = AbortSignal.any([signal, AbortSignal.timeout(LIST_MS_MAX)]);
      this.#hubs = await listHubs({}, limited).catch(() => this.#hubs); // The page tells of any failure.
      if (!signal.aborted) this.#drawLinks(route);
    });
    poll(signal, async () => {
      this.#clustered ??= await isClustered(signal);
      if (!signal.aborted) this.#drawLinks(route);
      return this.#clustered === undefined;
    });
  }

  /** With nothing of the hubs around it. @param {Child} content */
  showAlone(content) {
    this.#hubs = [];
    update(this.#links);
    this.#place(content);
    this.#page.querySelector("input")?.focus();
  }

  /** @param {Child} content */
  #place(content) {
    const first = !this.#page.hasChildNodes();
    this.#page.replaceChildren();
    update(this.#page, content);
    this.#drawTools();
    if (first) return;
    this.#main.focus({ preventScroll: true });
    window.scrollTo(0, 0);
  }

  /** @param {Route} route */
  #drawLinks(route) {
    /**
     * @param {string} href
     * @param {import("./icons.js").IconName} sign
     * @param {string} text
     * @param {boolean} current
     */
    const link = (href, sign, text, current) =>
      h("a", { href, "data-key": href, "aria-current": String(current) }, icon(sign), h("span", {}, text));
    /** @param {string} title @param {Hub[]} hubs */
    const section = (title, hubs) =>
      hubs.length > 0 && [
        h("p", {}, title),
        ...hubs
          .slice(0, LISTED_MAX)
          .map((hub) =>
            link(
              hubUrl(hub.name, hub.feed ? "home" : ""),
              kindOf(hub),
              hub.name,
              hub.name.toLowerCase() === route.hub?.toLowerCase(),
            ),
          ),
        hubs.length > LISTED_MAX && h("a", { href: "#/" }, `and ${hubs.length - LISTED_MAX} more`),
      ];
    update(
      this.#links,
      link("#/", "overview", "Overview", !route.hub && !route.page),
      this.#clustered && link("#/cluster", "cluster", "Cluster", !route.hub && route.page === "cluster"),
      section(
        "Hubs",
        this.#hubs.filter((hub) => !hub.feed),
      ),
      section(
        "Feeds",
        this.#hubs.filter((hub) => hub.feed),
      ),
    );
  }

  #drawTools() {
    const name = credentials()?.name;
    update(
      this.#tools,
      name && h("p", {}, "Signed in as ", h("b", {}, name)),
      name && iconButton("key", "Sign out", signOut, "quiet"),
      iconButton("theme", isDark() ? "Light theme" : "Dark theme", toggleTheme, "quiet"),
    );
  }
}
