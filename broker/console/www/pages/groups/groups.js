// A hub's groups, and one of them in full.

import { getAll, hubPath } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { count } from "../../lib/format.js";
import { renewableSignal } from "../../lib/poll.js";
import { hubUrl } from "../../lib/router.js";
import { badge, card, empty } from "../../ui/parts.js";
import { Region } from "../../ui/region.js";
import { Table } from "../../ui/table.js";
import { groupView } from "./group.js";

/** @import { GroupSummary, Hub } from "../../../api.js" */

const PAGE_ROWS = 5;

/** @param {GroupSummary} group */
const state = ({ members, source }) =>
  [
    members > 0 ? badge("active", "good") : badge("no members"),
    source === "delivered" ? [" ", badge("no checkpoints")] : [],
  ].flat();

/** @param {Hub} hub @param {AbortSignal} signal @returns {import("../../main.js").Page} */
export function groupsPage(hub, signal) {
  /** @type {string | undefined} */
  let chosen;
  const nextGroupSignal = renewableSignal(signal);

  /** @param {GroupSummary} group */
  const link = ({ name }) =>
    h(
      "a",
      { href: hubUrl(hub.name, "groups", { group: name }), "aria-current": String(name === chosen) },
      h("bdi", {}, name),
    );
  /** @type {import("../../ui/table.js").Column<GroupSummary>[]} */
  const columns = [
    { title: "Group", look: "fill", cell: link },
    { title: "State", cell: state },
    { title: "Members", look: "wide", order: (group) => group.members, cell: (group) => count(group.members) },
    { title: "Lag", order: (group) => group.lag, cell: (group) => count(group.lag) },
  ];
  const table = new Table("Groups", (group) => group.name, columns, PAGE_ROWS);
  table.element.className = "roomy";
  const none = empty(
    "No groups yet",
    "A group appears when its first consumer joins, as with ",
    h("code", {}, "braid consume --group"),
    " or an Event Hubs client, or when it is declared with ",
    h("code", {}, "braid group create"),
    ".",
  );
  const region = new Region(table.element, none);
  const detail = h("div");

  /** A group that stays chosen keeps its chart. @param {string | undefined} name */
  function choose(name) {
    if (name === chosen) return;
    chosen = name;
    const groupSignal = nextGroupSignal();
    detail.replaceChildren(name == null ? "" : groupView(hub, name, groupSignal));
  }

  return {
    content: [card("Groups", null, region.element), detail],
    show(params, viewSignal) {
      choose(params.group);
      region.watch(viewSignal, async () => {
        /** @type {GroupSummary[]} */
        const groups = await getAll(hubPath(hub.name, "groups"), "groups", {}, viewSignal);
        choose(chosen ?? groups[0]?.name);
        table.show(groups);
        none.hidden = groups.length > 0;
      });
    },
  };
}
