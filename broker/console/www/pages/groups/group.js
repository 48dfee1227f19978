// One group: its members, who owns each partition, and how far behind each is.

import { call, get, hubPath } from "../../lib/api.js";
import { h, update } from "../../lib/dom.js";
import { count, plural, short } from "../../lib/format.js";
import { go, hubUrl } from "../../lib/router.js";
import { openDialog, submitButton } from "../../ui/forms.js";
import { button, card, empty, meter } from "../../ui/parts.js";
import { Region } from "../../ui/region.js";
import { Table } from "../../ui/table.js";
import { LINES_MAX, TimeChart } from "../../ui/time-chart.js";
import { openReset } from "./reset.js";

/** @import { Group, GroupPartition, Hub, Member } from "../../../api.js" */
/** @import { Column } from "../../ui/table.js" */

const PAGE_ROWS = 8;
const SOURCE_WORDS = {
  native: "",
  none: "",
  kafka: ". Its consumers are Kafka clients.",
  blob: ". Its processors keep their checkpoints in blobs here.",
  delivered: ". It has no checkpoints here, so lag is from what was delivered, which may not have been processed.",
};

/** @param {Hub} hub @param {string} name */
function openDelete(hub, name) {
  async function remove() {
    await call("DELETE", hubPath(hub.name, "groups", name));
    go(hubUrl(hub.name, "groups"));
  }
  const words = `This forgets the group and its checkpoints on ${hub.name}, Blob ones too, for good. The events stay.`;
  openDialog(`Delete group ${name}?`, submitButton("Delete group", "danger"), remove, h("p", {}, words));
}

/** @param {Hub} hub @param {() => number} highestLag @returns {Table<GroupPartition & {client?: string}>} */
function partitionTable(hub, highestLag) {
  /** @param {GroupPartition} row */
  function checkpointCell({ partition, checkpoint, delivered }) {
    if (checkpoint == null && delivered != null)
      return h("span", { class: "muted" }, `none, delivered to ${delivered}`);
    if (checkpoint == null) return "none";
    return h("a", { href: hubUrl(hub.name, "events", { partition, from: checkpoint }) }, checkpoint);
  }
  /** @type {Column<GroupPartition & {client?: string}>[]} */
  const columns = [
    { title: "Partition", cell: (row) => row.partition },
    {
      title: "Owner",
      look: "fill",
      cell: ({ owner, client }) => [client, " ", h("code", { class: "muted" }, owner ?? "none")],
    },
    { title: "Checkpoint", order: (row) => row.checkpoint, cell: checkpointCell },
    { title: "Next", look: "wide", order: (row) => row.next, cell: (row) => row.next },
    {
      title: "Lag",
      order: (row) => row.lag,
      cell: (row) => [meter(row.lag / highestLag()), h("span", { class: "share" }, count(row.lag))],
    },
  ];
  return new Table("Partitions of the group", (row) => row.partition, columns, PAGE_ROWS);
}

/** @returns {Table<Member & {owned: number}>} */
function memberTable() {
  /** @type {Column<Member & {owned: number}>[]} */
  const columns = [
    {
      title: "Member",
      look: "fill",
      cell: ({ id, client }) => [h("code", {}, id), h("div", { class: "aside" }, client)],
    },
    { title: "Partitions", order: (member) => member.owned, cell: (member) => count(member.owned) },
  ];
  return new Table("Members", (member) => member.id, columns, PAGE_ROWS);
}

/** @param {Hub} hub @param {string} name @param {AbortSignal} signal */
export function groupView(hub, name, signal) {
  let highestLag = 1;
  const total = h("p", { class: "description" });
  const tools = [button("Reset…", () => openReset(hub, name)), button("Delete", () => openDelete(hub, name), "risky")];
  const chart = new TimeChart("Lag per partition", short, signal);
  const scope = `${hub.partition_count > LINES_MAX ? `the ${LINES_MAX} furthest behind, ` : ""}since this page was opened`;
  const [partitions, members] = [partitionTable(hub, () => highestLag), memberTable()];
  const nobody = empty("No members", "Nothing is reading for this group now.");
  const region = new Region(
    h(
      "header",
      { class: "heading" },
      h("div", {}, h("h2", { class: "subject" }, h("bdi", {}, name)), total),
      h("div", { class: "tools" }, tools),
    ),
    card("Lag per partition", h("span", { class: "muted" }, scope), chart.element),
    h(
      "div",
      { class: "split" },
      card("Partitions", null, partitions.element),
      card("Members", null, members.element, nobody),
    ),
  );

  region.watch(signal, async () => {
    /** @type {Group} */
    const group = await get(hubPath(hub.name, "groups", name), {}, signal);
    const lags = group.partitions.map((partition) => partition.lag);
    /** @type {Map<string | null, number>} */
    const owned = new Map();
    for (const { owner } of group.partitions) owned.set(owner, (owned.get(owner) ?? 0) + 1);
    highestLag = Math.max(1, ...lags);
    update(
      total,
      `${plural(
        lags.reduce((sum, lag) => sum + lag, 0),
        "event",
      )} behind, with ${plural(group.members.length, "member")}${SOURCE_WORDS[group.source]}`,
    );
    chart.add(lags, (index) => `Partition ${index}`);
    const clients = new Map(group.members.map(({ id, client }) => [id, client]));
    partitions.show(group.partitions.map((row) => ({ ...row, client: clients.get(row.owner ?? "") })));
    members.show(group.members.map((member) => ({ ...member, owned: owned.get(member.id) ?? 0 })));
    nobody.hidden = group.members.length > 0;
  });
  return region.element;
}
