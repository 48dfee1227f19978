// A list of warnings that shows the gravest few until it is asked for all.

import { h, update } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { hubUrl } from "../lib/router.js";
import { hasKey, keyQuery } from "./hub-parts.js";
import { button, notice } from "./parts.js";

/** @import { Warning } from "../../api.js" */

const SHOWN_AT_FIRST = 3;

/** @type {Record<string, string | undefined>} */
const WARNING_TITLES = {
  writes_stopped: "Writes have stopped",
  disk_full: "Disk full",
  disk_low: "Disk nearly full",
  key_near_limit: "Key near its limit",
  stalled_group: "Stalled group",
  index_trailing: "Index trailing",
  shard_full: "Shard cannot split",
  hot_partition: "Hot partition",
  hot_key: "Hot key",
};

/** @param {Warning} warning */
function warningLink(warning) {
  const { hub, group, partition } = warning;
  if (hub == null) return null;
  if (group != null) return h("a", { href: hubUrl(hub, "groups", { group }) }, "Open the group");
  if (hasKey(warning)) return h("a", { href: hubUrl(hub, "key", keyQuery(warning)) }, "Open the key");
  if (partition != null) return h("a", { href: hubUrl(hub, "", { partition, by: "writes" }) }, "List its keys");
  return h("a", { href: hubUrl(hub) }, "Open the hub");
}

/** @param {Warning} warning */
function warningNotice(warning) {
  const title = h("strong", {}, `${WARNING_TITLES[warning.kind] ?? "Warning"}. `);
  const element = notice(
    warning.severity === "critical" ? "bad" : "warn",
    title,
    warning.message,
    " ",
    warningLink(warning),
  );
  const { kind, hub, group, partition, key, key_base64 } = warning;
  element.dataset.key = JSON.stringify([kind, hub, group, partition, key, key_base64]);
  return element;
}

export class Warnings {
  element = h("section", { class: "warnings", "aria-label": "Warnings" });
  #all = false;

  /** @param {Warning[]} warnings @param {number} [total] With those that are not listed. */
  show(warnings, total = warnings.length) {
    const toggle = () => {
      this.#all = !this.#all;
      this.show(warnings, total);
    };
    const more = `Show ${count(warnings.length - SHOWN_AT_FIRST)} more`;
    update(
      this.element,
      (this.#all ? warnings : warnings.slice(0, SHOWN_AT_FIRST)).map(warningNotice),
      this.#all && total > warnings.length && h("p", { class: "muted" }, `And ${count(total - warnings.length)} more.`),
      warnings.length > SHOWN_AT_FIRST && button(this.#all ? "Show fewer" : more, toggle, "small"),
    );
  }
}
