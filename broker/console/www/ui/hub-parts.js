// How hubs and keys look, wherever they are shown.

import { escapeBytes, escapeControls, fromBase64 } from "../lib/bytes.js";
import { h } from "../lib/dom.js";
import { hubUrl } from "../lib/router.js";
import { badge } from "./parts.js";

/** @import { Hub, Keyed, RankedKey } from "../../api.js" */

/** @param {Hub} hub */
export const kindOf = (hub) => (hub.feed ? "feed" : hub.table ? "table" : "stream");

/** @param {Hub} hub */
export const hubBadges = (hub) => [badge(kindOf(hub)), hub.durability === "buffered" && badge("buffered", "warn")];

/** @param {Keyed} keyed */
export const hasKey = (keyed) => (keyed.key ?? keyed.key_base64) != null;

/** The parameter that names a key, to the API and in the console's URLs. @param {Keyed} keyed */
export const keyQuery = ({ key, key_base64 }) => (key_base64 == null ? { key } : { key_base64 });

/** @param {Keyed} keyed */
export function keyText({ key, key_base64 }) {
  if (key_base64 != null)
    return h("bdi", { class: "key binary", title: "Not UTF-8" }, escapeBytes(fromBase64(key_base64)));
  const text = escapeControls(key ?? "");
  return h("bdi", { class: "key" }, text === "" || text !== text.trim() ? `"${text}"` : text);
}

/** @param {string} hub @param {Keyed} keyed */
export const keyLink = (hub, keyed) => h("a", { href: hubUrl(hub, "key", keyQuery(keyed)) }, keyText(keyed));

/** @param {RankedKey} key */
export const classBadge = (key) => badge(key.class.replace("_", " "), key.class === "ordinary" ? "neutral" : "warn");
