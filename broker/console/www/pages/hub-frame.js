// The heading and tabs around each of a hub's pages. It loads the hub's settings, from which the page is built.

import { get, hubPath } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { hubUrl } from "../lib/router.js";
import { hubBadges } from "../ui/hub-parts.js";
import { choices, iconButton } from "../ui/parts.js";
import { Region } from "../ui/region.js";
import { openConnect } from "./connect.js";
import { eventsPage } from "./events/events.js";
import { openSendEvent } from "./events/send-event.js";
import { groupsPage } from "./groups/groups.js";
import { homePage } from "./home.js";
import { hubPage } from "./hub/hub.js";
import { keyPage } from "./key/key.js";
import { notFoundPage } from "./not-found.js";

/** @import { Hub } from "../../api.js" */
/** @import { Page } from "../main.js" */

/** @type {{path: string, title: string, build: (hub: Hub, signal: AbortSignal) => Page, feed?: boolean}[]} */
const TABS = [
  { path: "", title: "Load and storage", build: hubPage },
  { path: "events", title: "Events", build: eventsPage, feed: false },
  { path: "home", title: "Homes", build: homePage, feed: true },
  { path: "key", title: "Key", build: keyPage },
  { path: "groups", title: "Groups", build: groupsPage, feed: false },
];

/** @param {string} name @param {Hub} [hub] */
function heading(name, hub) {
  const title = h("div", { class: "title" }, h("h1", {}, hub?.name ?? name), hub && hubBadges(hub));
  const tools = hub && [
    iconButton("code", "Connect", () => openConnect(hub)),
    !hub.feed && iconButton("send", "Send event", () => openSendEvent(hub), "primary"),
  ];
  return [
    h("div", {}, title, hub?.description && h("p", { class: "description", dir: "auto" }, hub.description)),
    h("div", { class: "tools" }, tools),
  ];
}

/** @param {Hub} hub */
const tabsOf = (hub) => TABS.filter(({ feed }) => (feed ?? hub.feed) === hub.feed);

/** @param {Hub} hub @param {string} path */
const tabLinks = (hub, path) =>
  choices(
    "Pages of this hub",
    "tabs",
    tabsOf(hub).map((tab) => [tab.title, hubUrl(hub.name, tab.path), tab.path === path]),
  );

/** @type {Hub | undefined} The last one loaded. It stands in meanwhile, so that changing tabs does not blink. */
let lastHub;

/** @param {string} name @param {string} path @param {AbortSignal} signal @returns {Page} */
export function hubFrame(name, path, signal) {
  const top = h("div", { class: "stack" });
  /** @param {Hub | undefined} hub */
  const drawTop = (hub) =>
    update(top, h("header", { class: "heading" }, heading(name, hub)), hub && tabLinks(hub, path));
  const region = new Region();
  /** @type {Page | undefined} */
  let page;
  /** @type {Parameters<NonNullable<Page["show"]>>} */
  let view;

  document.title = `${name} · braid`;
  drawTop(lastHub?.name === name ? lastHub : undefined);
  region.load(signal, async () => {
    /** @type {Hub} */
    const hub = (lastHub = await get(hubPath(name), {}, signal));
    const tab = tabsOf(hub).find((each) => each.path === path);
    document.title = `${hub.name}: ${tab?.title} · braid`;
    page = tab ? tab.build(hub, signal) : notFoundPage();
    drawTop(hub);
    update(region.body, page.content);
    page.show?.(...view);
  });

  return {
    content: [top, region.element],
    show(params, viewSignal) {
      view = [params, viewSignal];
      page?.show?.(...view);
    },
  };
}
