// A table that sorts, shows a page at a time, and can be given new rows without disturbing its reader.

import { h, update } from "../lib/dom.js";
import { count } from "../lib/format.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => import("../lib/dom.js").Child} cell
 * @property {(row: Row) => number | null | undefined} [order] Makes it a column of numbers, which sorts largest first.
 * @property {string} [look] Its class: `number`, `fill`, or `wide` for one that phones leave out.
 */

/** A box that scrolls sideways, by keyboard too. @param {string} label @param {HTMLElement} table */
export const scroller = (label, table) =>
  h("div", { class: "scroller", role: "group", "aria-label": label, tabindex: 0 }, table);

/** @template Row */
export class Table {
  /** @type {Row[]} */
  #rows = [];
  /** @type {Column<Row> | undefined} */
  #sorted;
  #page = 0;
  element = h("div");

  /**
   * @param {string} label
   * @param {(row: Row) => string | number} identify
   * @param {(Column<Row> | false)[]} columns
   * @param {number} [pageRows]
   */
  constructor(label, identify, columns, pageRows = 16) {
    this.label = label;
    this.identify = identify;
    this.columns = columns.filter((column) => column !== false);
    this.pageRows = pageRows;
  }

  /** @param {Row[]} rows */
  show(rows) {
    this.#rows = rows;
    this.#draw();
  }

  /** @param {number} page @param {Column<Row> | undefined} sorted */
  #turnTo(page, sorted) {
    [this.#page, this.#sorted] = [page, sorted];
    this.#draw();
  }

  /** @param {Column<Row>} column */
  #heading(column) {
    const sorted = column === this.#sorted;
    const onclick = () => this.#turnTo(0, sorted ? undefined : column);
    const title = column.order ? h("button", { type: "button", onclick }, column.title) : column.title;
    return h("th", { scope: "col", class: lookOf(column), "aria-sort": sorted && "descending" }, title);
  }

  /** @param {string} text @param {number} page @param {boolean} possible */
  #pageButton(text, page, possible) {
    const onclick = () => possible && this.#turnTo(page, this.#sorted);
    return h("button", { type: "button", class: "button small", "aria-disabled": String(!possible), onclick }, text);
  }

  #draw() {
    const order = this.#sorted?.order;
    const rows = order ? this.#rows.toSorted((a, b) => (order(b) ?? -1) - (order(a) ?? -1)) : this.#rows;
    const pages = Math.ceil(rows.length / this.pageRows);
    const page = Math.max(0, Math.min(this.#page, pages - 1));
    const first = page * this.pageRows;
    const lines = rows.slice(first, first + this.pageRows).map((row) => {
      const cells = this.columns.map((column) => h("td", { class: lookOf(column) }, column.cell(row)));
      return h("tr", { "data-key": this.identify(row) }, cells);
    });
    const head = h(
      "thead",
      {},
      h(
        "tr",
        {},
        this.columns.map((column) => this.#heading(column)),
      ),
    );
    update(
      this.element,
      rows.length > 0 && scroller(this.label, h("table", { "aria-label": this.label }, head, h("tbody", {}, lines))),
      pages > 1 &&
        h(
          "footer",
          { class: "pager" },
          `${count(first + 1)}–${count(first + lines.length)} of ${count(rows.length)}`,
          this.#pageButton("Previous", page - 1, page > 0),
          this.#pageButton("Next", page + 1, page < pages - 1),
        ),
    );
  }
}

/** @param {Column<any>} column */
const lookOf = (column) => `${column.order ? "number" : ""} ${column.look ?? ""}`.trim();
