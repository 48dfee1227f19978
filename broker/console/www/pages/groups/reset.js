// Moving a group's checkpoints. Nothing moves until the same request has been previewed.

import { call, hubPath } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { count, parseCount, plural } from "../../lib/format.js";
import {
  field,
  input,
  numberIn,
  openDialog,
  partitionInput,
  select,
  showField,
  submitButton,
  timeInput,
} from "../../ui/forms.js";
import { notice } from "../../ui/parts.js";
import { Table } from "../../ui/table.js";

/** @import { Group, Hub, Move } from "../../../api.js" */

const PAGE_ROWS = 6;

/** @param {Move[]} moves @param {Group} group */
function previewOf(moves, group) {
  /** A group without a checkpoint is behind by its lag. @param {Move} move */
  function change({ partition, previous, checkpoint }) {
    const { next, lag } = group.partitions[partition];
    return checkpoint - (previous ?? next - lag);
  }
  /** @param {number} by */
  const words = (by) => (by === 0 ? "no change" : `${by < 0 ? "rereads" : "skips"} ${count(Math.abs(by))}`);
  /** @type {import("../../ui/table.js").Column<Move>[]} */
  const columns = [
    { title: "Partition", cell: (move) => move.partition },
    { title: "Now", look: "number", cell: (move) => move.previous ?? "none" },
    { title: "After", look: "number", cell: (move) => move.checkpoint },
    { title: "Change", look: "number", cell: (move) => words(change(move)) },
  ];
  const table = new Table("Preview", (move) => move.partition, columns, PAGE_ROWS);
  table.show(moves);
  /** @param {number} sign */
  const total = (sign) =>
    plural(
      moves.reduce((sum, move) => sum + Math.max(0, sign * change(move)), 0),
      "event",
    );
  const members = group.members.length;
  return [
    notice("accent", `The group will skip ${total(1)}, and read ${total(-1)} again.`),
    ...(members > 0
      ? [notice("warn", `It has ${plural(members, "member")}. Stop them first, or the reset will be refused.`)]
      : []),
    ...(group.source === "delivered"
      ? [notice("warn", "It has no checkpoints here. Receivers that keep theirs elsewhere will not move.")]
      : []),
    h("div", { class: "card" }, table.element),
  ];
}

/** @param {Hub} hub @param {string} name */
export function openReset(hub, name) {
  const target = select({ earliest: "The earliest event", latest: "The end", sequence: "A sequence", time: "A time" });
  const partition = partitionInput(hub.partition_count, "All");
  const sequence = input({ inputmode: "numeric", required: true });
  const time = timeInput();
  time.required = true;
  const preview = h("div", { class: "stack", role: "status" });
  const submit = submitButton("Preview", "primary");
  const fields = [
    h("div", { class: "row" }, field("Move to", target), field("Partition", partition)),
    field("Sequence", sequence),
    field("Local time", time),
    preview,
  ];
  /** @type {string | undefined} */
  let previewed;

  function request() {
    const to = !sequence.disabled
      ? { sequence: parseCount(sequence.value) }
      : !time.disabled
        ? { time_us: new Date(time.value).getTime() * 1000 }
        : target.value;
    return { to, partition: numberIn(partition) };
  }

  /** @param {string | undefined} asked @param {Node[]} shown */
  function setPreview(asked, shown) {
    previewed = asked;
    preview.replaceChildren(...shown);
    submit.textContent = asked ? "Reset group" : "Preview";
    submit.className = `button ${asked ? "danger" : "primary"}`;
    showField(sequence, target.value === "sequence");
    showField(time, target.value === "time");
  }

  async function act() {
    const body = request();
    const dry_run = previewed !== JSON.stringify(body);
    const { partitions } = await call("POST", hubPath(hub.name, "groups", name, "reset"), {
      body: { ...body, dry_run },
    });
    if (dry_run)
      setPreview(JSON.stringify(body), previewOf(partitions, await call("GET", hubPath(hub.name, "groups", name))));
    return !dry_run;
  }
  setPreview(undefined, []);
  openDialog(`Reset group ${name}`, submit, act, fields).oninput = () => setPreview(undefined, []);
}
