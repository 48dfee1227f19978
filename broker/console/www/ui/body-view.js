// The body of an event or a post, as formatted JSON, text or hex.

import { escapeBytes, escapeControls, fromBase64, hexDump } from "../lib/bytes.js";
import { h, update } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { formatJson } from "../lib/json.js";
import { button, copyButton } from "./parts.js";

/** @import { Bodied } from "../../api.js" */

const PREVIEW_LENGTH = 240;
// Past these, laying a body out would hold up the page.
const SHOWN_AT_FIRST = 50_000;
const COLORED_TOKENS_MAX = 10_000;

/** The start of a body, on one line. @param {Bodied} bodied */
export function bodyPreview({ body, body_base64 }) {
  if (body_base64 != null) return escapeBytes(fromBase64(body_base64.slice(0, PREVIEW_LENGTH)));
  return escapeControls((body ?? "").slice(0, PREVIEW_LENGTH).replace(/\s*\n\s*/g, " "));
}

/** @param {Bodied} bodied */
export function bodyView({ body, body_base64 }) {
  const bytes = body_base64 == null ? new TextEncoder().encode(body ?? "") : fromBase64(body_base64);
  const tokens = body == null ? null : formatJson(body);
  /** @type {Record<string, () => string>} */
  const formats = {
    ...(tokens && { JSON: () => tokens.map((token) => token.text).join("") }),
    Text: () => body ?? new TextDecoder().decode(bytes),
    Hex: () => hexDump(bytes),
  };
  const element = h("div", { class: "body-view" });

  /** @param {string} format @param {boolean} whole */
  function draw(format, whole) {
    const text = formats[format]();
    const cut = !whole && text.length > SHOWN_AT_FIRST;
    const colored = format === "JSON" && !cut && tokens && tokens.length <= COLORED_TOKENS_MAX;
    const content = colored
      ? tokens.map((token) => (token.kind === "plain" ? token.text : h("span", { class: token.kind }, token.text)))
      : text.slice(0, cut ? SHOWN_AT_FIRST : undefined);
    const switches = Object.keys(formats).map((name) =>
      h("button", { type: "button", "aria-pressed": String(name === format), onclick: () => draw(name, false) }, name),
    );
    update(
      element,
      h(
        "div",
        { class: "tools" },
        h("div", { class: "segments", role: "group", "aria-label": "Format" }, switches),
        h("span", { class: "muted" }, size(bytes.length), body_base64 != null && ", not UTF-8"),
        copyButton(format === "Hex" ? text : formats.Text()),
      ),
      h("pre", { class: `code ${format.toLowerCase()}`, tabindex: 0, "data-key": format }, content),
      cut && button("Show all of it", () => draw(format, true), "small"),
    );
  }
  draw(tokens ? "JSON" : body_base64 == null ? "Text" : "Hex", false);
  return element;
}
