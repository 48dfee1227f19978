// The figures behind a hub's charts. Each row leads to the same keys as its bar.

import { h } from "../../lib/dom.js";
import { count, percent, rate, short, size } from "../../lib/format.js";
import { hubUrl } from "../../lib/router.js";
import { classBadge, keyLink } from "../../ui/hub-parts.js";
import { badge } from "../../ui/parts.js";
import { Table } from "../../ui/table.js";

/** @import { Hub, Partition, RankedKey, Shard } from "../../../api.js" */

const PAGE_ROWS = 8;

/** @param {Hub} hub @param {boolean} clustered @returns {Table<Partition>} */
export function partitionTable(hub, clustered) {
  /** @param {Partition} partition */
  const name = ({ id, hot }) => [
    h("a", { href: hubUrl(hub.name, "", { partition: id }) }, `Partition ${id}`),
    hot && " ",
    hot && badge("hot", "warn"),
  ];
  /** @param {Partition} partition */
  function sequences({ id, first, next }) {
    const text = next > first ? `${first}–${next - 1}` : "none";
    return hub.feed || next === first ? text : h("a", { href: hubUrl(hub.name, "events", { partition: id }) }, text);
  }
  /** @type {(import("../../ui/table.js").Column<Partition> | false)[]} */
  const columns = [
    { title: "Partition", cell: name },
    clustered && { title: "Node", look: "number", cell: ({ node }) => node || badge("none", "warn") },
    { title: "In", order: (each) => each.events_in, cell: (each) => rate(each.events_in) },
    { title: "Out", order: (each) => each.events_out, cell: (each) => rate(each.events_out) },
    { title: "Sequences", look: "wide", order: (each) => each.next - each.first, cell: sequences },
    { title: "Size", order: (each) => each.bytes, cell: (each) => size(each.bytes) },
  ];
  return new Table("Partitions", (partition) => partition.id, columns, PAGE_ROWS);
}

/** @param {Hub} hub @returns {Table<Shard>} */
export function shardTable(hub) {
  /** @param {Shard} shard */
  const span = ({ first, last }) =>
    first.partition === last.partition ? first.partition : `${first.partition}–${last.partition}`;
  /** @param {Shard} shard */
  const units = (shard) =>
    shard.throughput == null ? short(shard.rate) : `${short(shard.rate)} of ${short(shard.throughput)}`;
  /** @type {import("../../ui/table.js").Column<Shard>[]} */
  const columns = [
    { title: "Shard", cell: ({ id }) => h("a", { href: hubUrl(hub.name, "", { shard: id }) }, `Shard ${id}`) },
    { title: "Partitions", look: "wide", cell: span },
    { title: "RU/s", order: (shard) => shard.rate, cell: units },
    { title: "Throttled", look: "wide", order: (shard) => shard.throttled, cell: (shard) => count(shard.throttled) },
    { title: "Keys", order: (shard) => shard.keys, cell: (shard) => short(shard.keys) },
    { title: "Size", order: (shard) => shard.bytes, cell: (shard) => size(shard.bytes) },
  ];
  return new Table("Shards", (shard) => shard.id, columns, PAGE_ROWS);
}

/** @param {Hub} hub @returns {Table<RankedKey>} */
export function hotKeyTable(hub) {
  /** @type {import("../../ui/table.js").Column<RankedKey>[]} */
  const columns = [
    { title: "Key", look: "clip", cell: (key) => keyLink(hub.name, key) },
    { title: "Class", cell: classBadge },
    { title: "Partition", look: "number wide", cell: (key) => key.partition },
    { title: "Rate", order: (key) => key.rate, cell: (key) => rate(key.rate) },
    { title: "Share", look: "wide", order: (key) => key.share, cell: (key) => percent(key.share) },
    { title: "What to do", look: "prose", cell: (key) => key.advice },
  ];
  return new Table(
    "Hot keys",
    (key) => JSON.stringify([key.key, key.key_base64, key.partition, key.class]),
    columns,
    PAGE_ROWS,
  );
}
