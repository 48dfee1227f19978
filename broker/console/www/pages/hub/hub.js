// Where a hub's load and storage are: by partition and by shard, and then by key.

import { get, hubPath } from "../../lib/api.js";
import { h, update } from "../../lib/dom.js";
import { byteRate, count, plural, rate, short, size } from "../../lib/format.js";
import { renewableSignal } from "../../lib/poll.js";
import { go, hubUrl } from "../../lib/router.js";
import { BARS_MAX, BarChart } from "../../ui/bar-chart.js";
import { field, form, numberIn, partitionInput, submitButton } from "../../ui/forms.js";
import { button, card, tile, tiles } from "../../ui/parts.js";
import { Region } from "../../ui/region.js";
import { Warnings } from "../../ui/warnings.js";
import { KeyList } from "./key-list.js";
import { settingsCard } from "./settings.js";
import { hotKeyTable, partitionTable, shardTable } from "./tables.js";

/** @import { DetailedHub, Hub, Shard } from "../../../api.js" */

// The shards of a larger hub are measured only when asked, since that reads every key.
const MEASURED_EVENTS_MAX = 100_000;

/** @param {DetailedHub} hub @param {Shard[]} shards */
function totals(hub, shards) {
  return [
    tile("Events in", rate(hub.events_in), byteRate(hub.bytes_in)),
    tile("Events out", rate(hub.events_out), byteRate(hub.bytes_out)),
    tile("Stored", size(hub.bytes), plural(hub.events, hub.table ? "change" : "event")),
    tile("Partitions", count(hub.partition_count), plural(shards.length, "shard")),
    !hub.feed && tile("Lag", short(hub.lag), plural(hub.groups ?? 0, "group")),
  ];
}

/** For the partitions that have no bar of their own. @param {Hub} hub */
function partitionFinder(hub) {
  const number = partitionInput(hub.partition_count, "Number");
  const list = () => go(hubUrl(hub.name, "", { partition: numberIn(number) }));
  return form("inline compact", list, field("Partition", number), submitButton("List keys", "small"));
}

/** @param {string} text */
const unit = (text) => h("span", { class: "muted" }, text);

/** @param {Hub} hub @param {AbortSignal} signal @returns {import("../../main.js").Page} */
export function hubPage(hub, signal) {
  const keys = new KeyList(hub);
  const clustered = hub.partitions?.[0]?.node != null;

  /**
   * @param {"Load" | "Storage"} measure
   * @param {"partition" | "shard"} place
   * @param {(value: number) => string} format
   */
  function chart(measure, place, format) {
    const by = (measure === "Load" && place === "partition") || !hub.index ? "writes" : "bytes";
    const look = {
      label: `${measure} per ${place}`,
      noun: place === "shard" ? "Shard" : "Partition",
      color: measure.toLowerCase(),
      format,
    };
    return new BarChart(look, (id) => go(hubUrl(hub.name, "", { [place]: id, by })), signal);
  }
  const partitionLoad = chart("Load", "partition", rate);
  const partitionBytes = chart("Storage", "partition", size);
  const shardLoad = chart("Load", "shard", rate);
  const shardBytes = chart("Storage", "shard", size);
  /** @param {BarChart} bars @param {import("../../lib/dom.js").Child} tools */
  const chartCard = (bars, tools) => card(bars.look.label, tools, bars.element);

  const figures = tiles();
  const warnings = new Warnings();
  const [hotKeys, partitions, shards] = [hotKeyTable(hub), partitionTable(hub, clustered), shardTable(hub)];
  const hotCard = card("Hot keys", null, hotKeys.element);
  const settings = h("div", { class: "settings" }, settingsCard(hub));
  const measureButton = hub.index && button("Measure", () => watch(true), "small");
  const charts = h(
    "div",
    { class: "pair charts" },
    chartCard(partitionLoad, unit("events in")),
    chartCard(partitionBytes, unit(clustered ? "in the bucket" : "on disk")),
    chartCard(shardLoad, unit("request units")),
    chartCard(shardBytes, hub.index ? unit("keys' bytes") : unit("needs the key index")),
  );
  const shardsNote = h(
    "p",
    { class: "chart-note" },
    "A shard's size is its last measurement, plus all that was written since.",
  );
  const region = new Region(
    figures,
    h("div", { class: "split" }, charts, keys.element),
    warnings.element,
    hotCard,
    h(
      "div",
      { class: "pair" },
      card("Partitions", hub.partition_count > BARS_MAX && partitionFinder(hub), partitions.element),
      card("Shards", measureButton, shards.element, shardsNote),
    ),
  );

  const nextSignal = renewableSignal(signal);
  /** @param {boolean} measure Whether to measure the shards first. */
  function watch(measure) {
    const polling = nextSignal();
    region.watch(polling, async () => {
      /** @type {[DetailedHub, {shards: Shard[]}]} */
      const [now, { shards: ranges }] = await Promise.all([
        get(hubPath(hub.name), { detail: true }, polling),
        get(hubPath(hub.name, "shards"), { measure }, polling),
      ]);
      measure = false;
      update(figures, totals(now, ranges));
      warnings.show((now.warnings ?? []).filter(({ kind }) => kind !== "hot_key"));
      partitionLoad.show(now.partitions.map(({ id, events_in, hot }) => ({ id, value: events_in ?? 0, hot })));
      partitionBytes.show(now.partitions.map(({ id, bytes }) => ({ id, value: bytes })));
      shardLoad.show(ranges.map((shard) => ({ id: shard.id, value: shard.rate })));
      shardBytes.show(ranges.map(({ id, bytes }) => ({ id, value: bytes ?? 0 })));
      keys.follow(now.partitions);
      hotKeys.show(now.hot_keys);
      hotCard.hidden = now.hot_keys.length === 0;
      partitions.show(now.partitions);
      shards.show(ranges);
      update(settings, settingsCard(now));
    });
  }
  watch(hub.index && hub.events <= MEASURED_EVENTS_MAX);

  return {
    content: [region.element, settings],
    show(params, viewSignal) {
      /** @param {string | undefined} id */
      const chosen = (id) => (id == null ? undefined : Number(id));
      for (const bars of [partitionLoad, partitionBytes]) bars.select(chosen(params.partition));
      for (const bars of [shardLoad, shardBytes]) bars.select(chosen(params.shard));
      keys.show(params, viewSignal);
    },
  };
}
