// A hub's settings: showing them, changing them, and deleting the hub.

import { call, hubPath } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { duration, exactSize, parseCount, parseDuration, parseSize, plural, size } from "../../lib/format.js";
import { go, rebuild } from "../../lib/router.js";
import { field, input, openDialog, select, submitButton } from "../../ui/forms.js";
import { button, card, facts, notice, timeOf } from "../../ui/parts.js";

/** @import { Hub } from "../../../api.js" */

/**
 * A setting that can change, written as on the command line.
 * @typedef {object} Setting
 * @property {string} label
 * @property {(value: any) => string} format
 * @property {(text: string) => unknown} parse
 * @property {string} [hint]
 * @property {string[]} [choices]
 * @property {(hub: Hub) => boolean} [applies]
 */

/**
 * @param {string} word Stands for null.
 * @param {(value: number) => string} format
 * @param {(text: string) => number} parse
 */
const numberOr = (word, format, parse) => ({
  format: (/** @type {number | null} */ value) => (value == null ? word : format(value)),
  parse: (/** @type {string} */ text) => (text === word ? null : parse(text)),
});

/** @type {Record<string, Setting>} */
export const SETTINGS = {
  retention_ms: {
    label: "Retention",
    hint: "Such as 12h or 7d, or none.",
    ...numberOr("none", duration, parseDuration),
  },
  retention_bytes: {
    label: "Retention size",
    hint: "For each partition, or none.",
    ...numberOr("none", exactSize, parseSize),
  },
  compact_after_ms: {
    label: "Compact after",
    hint: "Older events keep only each key's newest. Or none.",
    applies: (hub) => !hub.table,
    ...numberOr("none", duration, parseDuration),
  },
  tombstone_retention_ms: {
    label: "Tombstone retention",
    hint: "How long an event without a body then stays.",
    applies: (hub) => hub.compact_after_ms != null,
    format: duration,
    parse: parseDuration,
  },
  throughput: {
    label: "Throughput",
    hint: "Request units a second, or none.",
    ...numberOr("none", String, parseCount),
  },
  shard_bytes_max: {
    label: "Shard size limit",
    hint: "A shard of this size splits.",
    format: exactSize,
    parse: parseSize,
  },
  key_bytes_max: {
    label: "Key size limit",
    hint: "Such as 1GB, or default.",
    ...numberOr("default", exactSize, parseSize),
  },
  fanout_max: {
    label: "Fan-out limit",
    hint: "With more followers, a post is stored once.",
    applies: (hub) => hub.feed,
    ...numberOr("none", String, parseCount),
  },
  durability: {
    label: "Durability",
    choices: ["durable", "buffered"],
    applies: (hub) => !hub.table,
    format: String,
    parse: String,
  },
  index: {
    label: "Key index",
    choices: ["on", "off"],
    applies: (hub) => !hub.table,
    format: (on) => (on ? "on" : "off"),
    parse: (text) => text === "on",
  },
};

/** @param {Hub} hub */
function settingsOf(hub) {
  const entries = Object.entries(SETTINGS).filter(([, setting]) => setting.applies?.(hub) ?? true);
  return entries.map(([name, setting]) => ({ ...setting, name, text: setting.format(Reflect.get(hub, name)) }));
}

/** What the changes would cost, if anything. @param {Hub} hub @param {Partial<Hub>} changes */
function risksOf(hub, changes) {
  /** @param {"retention_ms" | "retention_bytes" | "compact_after_ms"} name */
  const lowered = (name) => (changes[name] ?? Infinity) < (hub[name] ?? Infinity);
  return [
    (lowered("retention_ms") || lowered("retention_bytes")) &&
      `Events outside the new retention will be ${hub.table ? "compacted" : "deleted"}, read or not.`,
    lowered("compact_after_ms") &&
      "Older events will be removed unless they are their key's newest, and events without a key will be refused.",
    changes.durability === "buffered" && "A power cut can then lose acknowledged events.",
    changes.index === false && "The key index will be dropped, and keys cannot be queried until it is built again.",
  ].filter(Boolean);
}

/** @param {Hub} hub */
function openEdit(hub) {
  const description = h("textarea", { rows: 3 }, hub.description);
  const described = description.value;
  const settings = settingsOf(hub).map((setting) => {
    const options = setting.choices && Object.fromEntries(setting.choices.map((choice) => [choice, choice]));
    return {
      ...setting,
      control: options ? select(options, setting.text) : input({ value: setting.text, required: true }),
    };
  });
  const caution = h("div", { role: "alert" });
  const submit = submitButton("Save", "primary");

  async function save() {
    // Only what was changed is sent, so that another's edit of the rest stands.
    const changed = settings.filter(({ control, text }) => control.value !== text);
    const body = Object.fromEntries(changed.map(({ name, control, parse }) => [name, parse(control.value.trim())]));
    if (description.value !== described) body.description = description.value;
    const risks = risksOf(hub, body);
    if (risks.length > 0 && !caution.hasChildNodes()) {
      caution.append(notice("warn", risks.join(" ")));
      submit.textContent = "Save anyway";
      return false;
    }
    await call("PATCH", hubPath(hub.name), { body });
    rebuild();
  }
  const fields = settings.map(({ label, control, hint }) => field(label, control, hint));
  const dialog = openDialog(`Settings of ${hub.name}`, submit, save, [
    field("Description", description),
    h("div", { class: "row" }, fields),
    caution,
  ]);
  dialog.oninput = () => {
    caution.replaceChildren();
    submit.textContent = "Save";
  };
}

/** @param {Hub} hub */
function openDelete(hub) {
  const name = input({ required: true });
  async function remove() {
    if (name.value !== hub.name) throw new Error(`That is not '${hub.name}', so nothing was deleted.`);
    await call("DELETE", hubPath(hub.name));
    go("#/");
  }
  openDialog(`Delete ${hub.name}?`, submitButton("Delete hub", "danger"), remove, [
    h(
      "p",
      {},
      `This deletes ${plural(hub.events, "event")} (${size(hub.bytes)}) and all its groups' checkpoints, for good.`,
    ),
    field("Type the hub's name to confirm", name),
  ]);
}

/** @param {Hub} hub */
export function settingsCard(hub) {
  const paths = hub.key_paths.length > 0 ? h("code", {}, hub.key_paths.join(" + ")) : "the sender";
  const tools = [button("Edit", () => openEdit(hub), "small"), button("Delete", () => openDelete(hub), "small risky")];
  return card(
    "Settings",
    tools,
    facts([
      !hub.feed && ["Key from", paths],
      hub.sort_key_path != null && ["Sort key", [h("code", {}, hub.sort_key_path), ` (${hub.sort_key_type})`]],
      ["Partitioner", hub.partitioner],
      ...settingsOf(hub).map(({ label, text }) => /** @type {[string, string]} */ ([label, text])),
      ["Created", timeOf(hub.created)],
    ]),
  );
}
