import { h } from "../lib/dom.js";
import { hubUrl } from "../lib/router.js";

/**
 * Links to the first and next pages of a list that the API pages with a cursor. Back leads to the page before.
 * @param {string} hub @param {string} page @param {import("../lib/router.js").Params} params
 * @param {string | null} next @param {string} summary
 */
export function cursorPager(hub, page, params, next, summary) {
  /** @param {string} text @param {string | null} cursor */
  const link = (text, cursor) =>
    h(
      "a",
      { class: "button small", "data-key": text, href: hubUrl(hub, page, { ...params, open: null, cursor }) },
      text,
    );
  return h(
    "footer",
    { class: "pager" },
    summary,
    params.cursor != null && link("First page", null),
    next != null && link("Next page", next),
  );
}
