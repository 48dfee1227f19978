import { svg } from "../lib/dom.js";

// Strokes on a grid of 16 by 16.
const PATHS = {
  overview: "M2 2h5v5H2zM9 2h5v5H9zM2 9h5v5H2zM9 9h5v5H9z",
  cluster: "M2 2.5h12v4.5H2zM2 9h12v4.5H2zM4.5 4.75h.1M4.5 11.25h.1",
  stream: "M2 4h9M5 8h9M2 12h9",
  table: "M2 3h12v10H2zM2 6.5h12M6 6.5V13",
  feed: "M3 8a5 5 0 0 1 5 5M3 3a10 10 0 0 1 10 10M3.2 12.8h.1",
  plus: "M8 3v10M3 8h10",
  play: "M5 3l8 5-8 5z",
  pause: "M5.5 3v10M10.5 3v10",
  send: "M14 2L2 7l5 2 2 5zM14 2L7 9",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  info: "M8 1.5a6.5 6.5 0 1 0 .01 0M8 7.5V11M8 5v.1",
  chevron: "M6 4l4 4-4 4",
  theme: "M8 2a6 6 0 1 0 6 6.5A4.6 4.6 0 0 1 8 2z",
  key: "M5.5 7.5a3 3 0 1 0 .01 0M7.7 8.3L13.5 2.5M11.5 4.5l2 2",
  code: "M5.5 4.5L2 8l3.5 3.5M10.5 4.5L14 8l-3.5 3.5",
  empty: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 1.5h3l1-1.5H14",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
