// The small pieces that every page is made of.

import { h } from "../lib/dom.js";
import { toLocalTime } from "../lib/format.js";
import { icon } from "./icons.js";

/** @import { Child } from "../lib/dom.js" */
/** @typedef {"neutral" | "accent" | "good" | "warn" | "bad"} Tone */

const COPIED_MS = 1500;

/** @param {string} label @param {() => unknown} onclick @param {string} [look] */
export const button = (label, onclick, look = "") =>
  h("button", { type: "button", class: `button ${look}`, onclick }, label);

/** @param {import("./icons.js").IconName} name @param {Parameters<typeof button>} rest */
export function iconButton(name, ...rest) {
  const element = button(...rest);
  element.prepend(icon(name));
  return element;
}

/** @param {Child} title @param {Child} tools @param {Child[]} children */
export function card(title, tools, ...children) {
  const heading = h("header", {}, h("h2", {}, title), tools && h("div", { class: "tools" }, tools));
  return h("section", { class: "card" }, heading, ...children);
}

/** @param {string} text @param {Tone} [tone] */
export const badge = (text, tone = "neutral") => h("span", { class: `badge ${tone}` }, text);

/** @param {string} label @param {Child} value @param {Child} [note] */
export function tile(label, value, note) {
  return h("div", { class: "tile" }, h("dt", {}, label), h("dd", {}, value), h("dd", { class: "note" }, note));
}

/** @param {Child[]} children */
export const tiles = (...children) => h("dl", { class: "tiles" }, ...children);

/** @param {([name: string, value: Child] | false)[]} pairs */
export function facts(pairs) {
  const rows = pairs.map((pair) => pair && h("div", {}, h("dt", {}, pair[0]), h("dd", {}, pair[1])));
  return h("dl", { class: "facts" }, rows);
}

/** A picture of a share whose number stands beside it. @param {number} share @param {Tone} [tone] */
export function meter(share, tone = "accent") {
  const style = `width: ${Math.min(share * 100, 100).toFixed(1)}%;`;
  return h("span", { class: `meter ${tone}`, "aria-hidden": "true" }, h("span", { style }));
}

/** @param {Tone} tone @param {Child[]} children */
export function notice(tone, ...children) {
  const sign = icon(tone === "warn" || tone === "bad" ? "warning" : "info");
  return h("div", { class: `notice ${tone}` }, sign, h("div", {}, ...children));
}

/** @param {string} title @param {Child[]} children */
export function empty(title, ...children) {
  return h("div", { class: "empty" }, icon("empty"), h("strong", {}, title), h("p", {}, ...children));
}

/**
 * Links, of which one is the view on show.
 * @param {string} label
 * @param {string} look
 * @param {[string, string, boolean][]} links
 */
export function choices(label, look, links) {
  const anchors = links.map(([text, href, current]) => h("a", { href, "aria-current": current && "page" }, text));
  return h("nav", { class: look, "aria-label": label }, anchors);
}

/** In the browser's zone. @param {string} time RFC 3339. */
export const timeOf = (time) => h("time", { datetime: time, title: time }, toLocalTime(time).replace("T", " "));

/** Browsers give the clipboard only to pages on HTTPS or loopback. @param {string} text */
export function copyButton(text) {
  if (!navigator.clipboard) return null;
  /** @param {{currentTarget: HTMLElement}} event */
  async function onclick({ currentTarget }) {
    currentTarget.textContent = await navigator.clipboard.writeText(text).then(
      () => "Copied",
      () => "Not copied",
    );
    setTimeout(() => (currentTarget.textContent = "Copy"), COPIED_MS);
  }
  return h("button", { type: "button", class: "button small", onclick }, "Copy");
}
