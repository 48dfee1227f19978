// Every hub at a glance, with the node's warnings and how to connect.

import { get, listHubs } from "../../lib/api.js";
import { h, update } from "../../lib/dom.js";
import { byteRate, count, plural, rate, short, size } from "../../lib/format.js";
import { hubUrl } from "../../lib/router.js";
import { hubBadges } from "../../ui/hub-parts.js";
import { badge, card, empty, iconButton, meter, tile, tiles } from "../../ui/parts.js";
import { Region } from "../../ui/region.js";
import { Table } from "../../ui/table.js";
import { TimeChart } from "../../ui/time-chart.js";
import { Warnings } from "../../ui/warnings.js";
import { connectSnippets } from "../connect.js";
import { openCreateHub } from "./create-hub.js";

/** @import { BrokerNode, Hub, Rates } from "../../../api.js" */

/** @param {Hub[]} hubs @param {keyof Rates | "bytes" | "events"} figure */
const total = (hubs, figure) => hubs.reduce((sum, hub) => sum + (hub[figure] ?? 0), 0);

/** Unknown without the right to listen. @param {Hub[]} hubs @param {keyof Rates} figure */
const totalRate = (hubs, figure) => (hubs.every((hub) => hub[figure] != null) ? total(hubs, figure) : null);

/** @param {BrokerNode} node @param {Hub[]} hubs */
function totals({ disk }, hubs) {
  const partitions = hubs.reduce((sum, hub) => sum + hub.partition_count, 0);
  return [
    tile("Hubs", count(hubs.length), plural(partitions, "partition")),
    tile("Events in", rate(totalRate(hubs, "events_in")), byteRate(totalRate(hubs, "bytes_in"))),
    tile("Events out", rate(totalRate(hubs, "events_out")), byteRate(totalRate(hubs, "bytes_out"))),
    tile("Stored", size(total(hubs, "bytes")), plural(total(hubs, "events"), "event")),
    disk && tile("Disk free", size(disk.free), [meter(disk.used / disk.total), ` ${size(disk.used)} used`]),
  ];
}

/** @param {Hub} hub */
function nameCell(hub) {
  const warnings = hub.warnings?.length ?? 0;
  const link = h("a", { href: hubUrl(hub.name) }, hub.name);
  return [
    h("div", { class: "title" }, link, hubBadges(hub), warnings > 0 && badge(plural(warnings, "warning"), "warn")),
    hub.description && h("div", { class: "aside", dir: "auto" }, hub.description),
  ];
}

/** @param {Hub} hub */
const lagCell = (hub) => (hub.groups ? h("a", { href: hubUrl(hub.name, "groups") }, short(hub.lag)) : "–");

/** @returns {Table<Hub>} */
function hubTable() {
  return new Table("Hubs", (hub) => hub.name, [
    { title: "Hub", look: "fill", cell: nameCell },
    {
      title: "Partitions",
      look: "wide",
      order: (hub) => hub.partition_count,
      cell: (hub) => count(hub.partition_count),
    },
    { title: "In", order: (hub) => hub.events_in, cell: (hub) => rate(hub.events_in) },
    { title: "Out", look: "wide", order: (hub) => hub.events_out, cell: (hub) => rate(hub.events_out) },
    { title: "Events", look: "wide", order: (hub) => hub.events, cell: (hub) => short(hub.events) },
    { title: "Size", order: (hub) => hub.bytes, cell: (hub) => size(hub.bytes) },
    { title: "Groups", look: "wide", order: (hub) => hub.groups, cell: (hub) => count(hub.groups) },
    { title: "Lag", order: (hub) => hub.lag, cell: lagCell },
  ]);
}

/** @param {AbortSignal} signal @returns {import("../../main.js").Page} */
export function overviewPage(signal) {
  document.title = "Overview · braid";
  const version = h("p", { class: "description" });
  const figures = tiles();
  const warnings = new Warnings();
  const table = hubTable();
  table.element.className = "roomy";
  const first = empty(
    "No hubs yet",
    "A hub holds your events. Create one, then send it an event from its page, or with the commands below.",
  );
  const chart = new TimeChart("Events a second", rate, signal);
  const traffic = card("Events a second", h("span", { class: "muted" }, "since this page was opened"), chart.element);
  const snippets = h("div", { class: "padded" });
  const connect = card("How to connect", h("a", { href: "api/v1/openapi.json" }, "API description"), snippets);
  const region = new Region(
    figures,
    warnings.element,
    card("Hubs", null, table.element, first),
    h("div", { class: "pair" }, traffic, connect),
  );

  region.watch(signal, async () => {
    /** @type {[BrokerNode, Hub[]]} */
    const [node, hubs] = await Promise.all([get("node", {}, signal), listHubs({ detail: true }, signal)]);
    const member = node.node != null && [`, node ${node.node} of a `, h("a", { href: "#/cluster" }, "cluster")];
    update(version, `braid ${node.version} on ${location.host}`, member);
    update(figures, totals(node, hubs));
    warnings.show(node.warnings, node.warning_count);
    table.show(hubs);
    first.hidden = hubs.length > 0;
    const rates = [totalRate(hubs, "events_in"), totalRate(hubs, "events_out")].filter((each) => each != null);
    traffic.hidden = hubs.length === 0 || rates.length === 0;
    if (rates.length > 0) chart.add(rates, (index) => ["In", "Out"][index]);
    update(snippets, connectSnippets(node, hubs.find((hub) => !hub.feed) ?? hubs[0]));
  });

  const tools = h("div", { class: "tools" }, iconButton("plus", "Create hub", openCreateHub, "primary"));
  return {
    content: [h("header", { class: "heading" }, h("div", {}, h("h1", {}, "Overview"), version), tools), region.element],
  };
}
