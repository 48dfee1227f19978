import { call, hubPath } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { currentRoute, go, hubUrl } from "../../lib/router.js";
import { field, input, numberIn, openDialog, partitionInput, submitButton } from "../../ui/forms.js";
import { sampleBody } from "../connect.js";

/** @param {string} text */
function parseProperties(text) {
  const lines = text.split("\n").filter((line) => line.trim() !== "");
  const pairs = lines.map((line) => {
    const [name, ...value] = line.split("=");
    if (name === "" || value.length === 0) throw new Error(`The property '${line}' is not NAME=VALUE.`);
    return [name, value.join("=")];
  });
  return Object.fromEntries(pairs);
}

const newIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** @param {import("../../../api.js").Hub} hub */
export function openSendEvent(hub) {
  const key = input({ required: hub.table });
  const partition = partitionInput(hub.partition_count, "Any");
  const body = h("textarea", { rows: 7, class: "mono", spellcheck: "false" }, sampleBody(hub));
  const properties = h("textarea", { rows: 2, class: "mono", spellcheck: "false", placeholder: "source=console" });
  const keyed = hub.key_paths.length > 0;
  // Sending the same thing again, after a reply was lost, stores it once.
  let idempotencyKey = newIdempotencyKey();

  async function send() {
    const event = {
      key: key.value || undefined,
      partition: numberIn(partition),
      properties: parseProperties(properties.value),
      body: body.value,
    };
    const reply = await call("POST", hubPath(hub.name, "events"), {
      body: event,
      headers: { "Idempotency-Key": idempotencyKey },
    });
    const [stored] = reply.events;
    if (currentRoute().params.live == null)
      go(hubUrl(hub.name, "events", { partition: stored.partition, from: stored.sequence, open: true }));
  }
  const hints = [
    keyed && `Its key is taken from ${hub.key_paths.join(" and ")}.`,
    hub.table && "It replaces any row with the same key.",
  ];
  const dialog = openDialog(`Send an event to ${hub.name}`, submitButton("Send", "primary"), send, [
    !keyed && h("div", { class: "row" }, field("Key", key), !hub.table && field("Partition", partition)),
    field("Body", body, hints.filter(Boolean).join(" ") || "Sent exactly as typed."),
    field("Properties", properties, "NAME=VALUE, one to a line."),
  ]);
  dialog.oninput = () => (idempotencyKey = newIdempotencyKey());
}
