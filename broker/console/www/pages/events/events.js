// Browsing a hub's events from a position, or following them as they arrive.

import { h, update } from "../../lib/dom.js";
import { fromLocalTime, toLocalTime } from "../../lib/format.js";
import { go, hubUrl } from "../../lib/router.js";
import {
  field,
  form,
  input,
  numberIn,
  partitionInput,
  select,
  showField,
  submitButton,
  timeInput,
} from "../../ui/forms.js";
import { choices } from "../../ui/parts.js";
import { browse, defaultStart } from "./browse.js";
import { Tail } from "./tail.js";

/** @param {import("../../../api.js").Hub} hub @returns {import("../../main.js").Page} */
export function eventsPage(hub) {
  const partition = partitionInput(hub.partition_count, "All");
  const start = select({ newest: "The newest", earliest: "The earliest", sequence: "A sequence", time: "A time" });
  const sequence = input({ inputmode: "numeric", pattern: "\\d+", required: true, class: "narrow" });
  const time = timeInput();
  time.required = true;
  let live = false;

  function showFields() {
    showField(start, !live);
    showField(sequence, !live && start.value === "sequence");
    showField(time, !live && start.value === "time");
  }
  start.onchange = showFields;

  function apply() {
    const from = { sequence: sequence.value, time: fromLocalTime(time.value) }[start.value] ?? start.value;
    go(hubUrl(hub.name, "events", { partition: numberIn(partition), ...(live ? { live } : { from }) }));
  }
  const fields = [
    field("Partition", partition),
    field("Start at", start),
    field("Sequence", sequence),
    field("Local time", time),
  ];
  const modes = h("div");
  const list = h("div");
  const toolbar = h("div", { class: "toolbar filters" }, form("inline", apply, fields, submitButton("Show")), modes);

  return {
    content: h("section", { class: "card" }, h("h2", { class: "unseen" }, "Events"), toolbar, list),
    show(params, signal) {
      const from = params.from ?? defaultStart(hub, params);
      live = params.live != null;
      partition.value = params.partition ?? "";
      start.value = from === "newest" || from === "earliest" ? from : /^\d+$/.test(from) ? "sequence" : "time";
      sequence.value = start.value === "sequence" ? from : "";
      time.value = start.value === "time" ? toLocalTime(from) : "";
      showFields();

      const query = { partition: params.partition };
      update(
        modes,
        choices("Mode", "segments", [
          ["Browse", hubUrl(hub.name, "events", query), !live],
          ["Live tail", hubUrl(hub.name, "events", { ...query, live: true }), live],
        ]),
      );
      list.replaceChildren(
        live ? new Tail(hub, params.partition, signal).element : browse(hub, { ...params, from }, signal),
      );
      if (params.cursor != null) window.scrollTo(0, 0);
    },
  };
}
