// One page of a hub's events.

import { get, hubPath } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { plural } from "../../lib/format.js";
import { cursorPager } from "../../ui/cursor-pager.js";
import { EventTable } from "../../ui/event-table.js";
import { empty } from "../../ui/parts.js";
import { Region, problem } from "../../ui/region.js";

/** @import { DetailedHub, Hub, HubEvent, Partition } from "../../../api.js" */
/** @import { Params } from "../../lib/router.js" */

const PAGE_EVENTS = 50;
// A log is read forwards, so finding the newest events takes a request for each partition.
const NEWEST_PARTITIONS_MAX = 32;

/** @param {Hub} hub @param {Params} params */
export const defaultStart = (hub, params) =>
  params.partition != null || hub.partition_count <= NEWEST_PARTITIONS_MAX ? "newest" : "earliest";

/** @param {Hub} hub @param {Partition} partition @param {number} wanted @param {AbortSignal} signal */
async function lastEvents(hub, { id, first, next }, wanted, signal) {
  /** @type {HubEvent[]} */
  const events = [];
  // Large events come a few to a reply.
  for (let from = Math.max(first, next - wanted); from < next; from = (events.at(-1)?.sequence ?? next) + 1) {
    const page = await get(hubPath(hub.name, "events"), { partition: id, from, limit: next - from }, signal);
    if (page.events.length === 0) break;
    events.push(...page.events);
  }
  return events;
}

/** @param {Hub} hub @param {Params} params @param {AbortSignal} signal */
async function newestPage(hub, { partition }, signal) {
  /** @type {DetailedHub} */
  const { partitions } = await get(hubPath(hub.name), {}, signal);
  const chosen = partitions.filter(({ id }) => partition == null || String(id) === partition);
  if (chosen.length === 0) throw new Error(`Hub '${hub.name}' has no partition ${partition}.`);
  const filled = chosen.filter(({ first, next }) => next > first);
  if (filled.length > NEWEST_PARTITIONS_MAX) {
    throw new Error(
      `The newest events are gathered from up to ${NEWEST_PARTITIONS_MAX} partitions. Choose one, or start at a time.`,
    );
  }
  const each = Math.ceil(PAGE_EVENTS / filled.length);
  const events = (await Promise.all(filled.map((one) => lastEvents(hub, one, each, signal)))).flat();
  events.sort(
    (a, b) => Date.parse(b.enqueued) - Date.parse(a.enqueued) || a.partition - b.partition || b.sequence - a.sequence,
  );
  const limited = filled.length > 1 && filled.some(({ first, next }) => next - first > each);
  return {
    events,
    next: null,
    summary: `${plural(events.length, "event")}, newest first${limited ? `: the last ${each} of each partition` : ""}`,
  };
}

/** @param {Hub} hub @param {Params} params @param {AbortSignal} signal */
async function forwardPage(hub, { partition, from, cursor }, signal) {
  /** @type {{events: HubEvent[], cursor: string}} */
  const page = await get(
    hubPath(hub.name, "events"),
    { partition, from: cursor == null ? from : null, cursor, limit: PAGE_EVENTS },
    signal,
  );
  const summary = `${plural(page.events.length, "event")}, in order within each partition`;
  // A short page need not be the last, as large events come a few to a reply. A failure is the next page's to show.
  const more =
    page.events.length > 0 &&
    (await get(hubPath(hub.name, "events"), { partition, cursor: page.cursor, limit: 1 }, signal).then(
      ({ events }) => events.length > 0,
      () => true,
    ));
  signal.throwIfAborted();
  return { events: page.events, next: more ? page.cursor : null, summary };
}

/** @param {Hub} hub @param {Params} params @param {AbortSignal} signal */
export function browse(hub, params, signal) {
  const region = new Region();
  region.load(signal, async () => {
    const readPage = params.from === "newest" && params.cursor == null ? newestPage : forwardPage;
    const page = await readPage(hub, params, signal).catch((error) => {
      // Events that have expired, or are damaged, come with a cursor that leads past them.
      if (error.cursor == null) throw error;
      region.body.replaceChildren(
        h("div", { class: "padded" }, problem(error)),
        cursorPager(hub.name, "events", params, error.cursor, ""),
      );
    });
    if (!page) return;
    const { events, next, summary } = page;
    const table = new EventTable(hub, { keys: true });
    table.show(events, params.open != null);
    const nothing = params.cursor == null ? "No events here" : "No more events";
    region.body.replaceChildren(
      events.length > 0 ? table.element : empty(nothing, "Send one, or watch for new ones with the live tail."),
      cursorPager(hub.name, "events", params, next, summary),
    );
  });
  return region.element;
}
