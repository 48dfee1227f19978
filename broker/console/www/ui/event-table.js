// Events, one to a row. A row opens to show its body and properties.

import { escapeBytes, escapeControls, fromBase64 } from "../lib/bytes.js";
import { h } from "../lib/dom.js";
import { hubUrl } from "../lib/router.js";
import { bodyPreview, bodyView } from "./body-view.js";
import { hasKey, keyLink, keyText } from "./hub-parts.js";
import { icon } from "./icons.js";
import { badge, facts, timeOf } from "./parts.js";
import { scroller } from "./table.js";

/** @import { Hub, HubEvent } from "../../api.js" */

/** @param {HubEvent} event */
const sortKeyOf = (event) => ({ key: event.sort_key, key_base64: event.sort_key_base64 });

/** @param {Hub} hub @param {HubEvent} event */
function details(hub, event) {
  const { partition, sequence } = event;
  const href = hubUrl(hub.name, "events", { partition, from: sequence, open: true });
  const properties = [
    ...Object.entries(event.properties).map(([name, value]) => [name, escapeControls(value)]),
    ...Object.entries(event.properties_base64 ?? {}).map(([name, value]) => [name, escapeBytes(fromBase64(value))]),
  ];
  const about = h(
    "div",
    {},
    facts([
      ["Position", h("a", { href }, `Partition ${partition}, sequence ${sequence}`)],
      ["Enqueued", event.enqueued],
      hasKey(event) && ["Key", keyLink(hub.name, event)],
      hasKey(sortKeyOf(event)) && ["Sort key", keyText(sortKeyOf(event))],
    ]),
    properties.length > 0 && [
      h("h3", {}, "Properties"),
      facts(properties.map(([name, value]) => [escapeControls(name), h("bdi", { class: "key" }, value)])),
    ],
  );
  return h(
    "div",
    { class: "event-details" },
    event.deleted ? h("p", {}, "This change deleted the row.") : bodyView(event),
    about,
  );
}

export class EventTable {
  #rows = h("tbody");

  /** @param {Hub} hub @param {{keys: boolean, onOpen?: () => void}} options `keys` says whether they have a column. */
  constructor(hub, options) {
    this.hub = hub;
    this.options = options;
    const head = h(
      "tr",
      {},
      h("th", { scope: "col" }, h("abbr", { title: "Partition and sequence" }, "Position")),
      h("th", { scope: "col", class: "wide" }, "Enqueued"),
      options.keys && h("th", { scope: "col" }, "Key"),
      hub.sort_key_path != null && h("th", { scope: "col", class: options.keys && "wide" }, "Sort key"),
      h("th", { scope: "col", class: "fill" }, "Body"),
    );
    this.element = scroller(
      "Events",
      h("table", { class: "events", "aria-label": "Events" }, h("thead", {}, head), this.#rows),
    );
  }

  /** @param {HubEvent[]} events @param {boolean} [openFirst] */
  show(events, openFirst) {
    this.#rows.replaceChildren(...events.map((event) => this.#row(event)));
    this.element.hidden = events.length === 0;
    if (openFirst) this.#rows.querySelector("button")?.click();
  }

  /** Puts `events` above the others, the last on top. @param {HubEvent[]} events @param {number} rowsMax */
  prepend(events, rowsMax) {
    for (const event of events) this.#rows.prepend(this.#row(event));
    while (this.#rows.childElementCount > rowsMax) this.#rows.lastElementChild?.remove();
    this.element.hidden = this.#rows.childElementCount === 0;
  }

  /** @param {HubEvent} event */
  #row(event) {
    const { hub, options } = this;
    const toggle = h(
      "button",
      { type: "button", "aria-expanded": "false" },
      icon("chevron"),
      `${event.partition}:${event.sequence}`,
    );
    /** @type {HTMLElement | undefined} */
    let opened;
    /** @param {{target: Element}} click */
    function onclick({ target }) {
      if (target.closest("a") || (!toggle.contains(target) && !getSelection()?.isCollapsed)) return;
      opened?.remove();
      opened = opened
        ? undefined
        : h("tr", { class: "opened" }, h("td", { colspan: row.cells.length }, details(hub, event)));
      toggle.setAttribute("aria-expanded", String(Boolean(opened)));
      if (!opened) return;
      row.after(opened);
      options.onOpen?.();
    }
    const row = h(
      "tr",
      { onclick },
      h("td", {}, toggle),
      h("td", { class: "wide muted" }, timeOf(event.enqueued)),
      options.keys &&
        h("td", { class: "clip" }, hasKey(event) ? keyLink(hub.name, event) : h("span", { class: "muted" }, "none")),
      hub.sort_key_path != null && h("td", { class: options.keys ? "clip wide" : "clip" }, keyText(sortKeyOf(event))),
      h(
        "td",
        { class: "fill" },
        event.deleted ? badge("deleted", "bad") : h("bdi", { class: "preview" }, bodyPreview(event)),
      ),
    );
    return row;
  }
}
