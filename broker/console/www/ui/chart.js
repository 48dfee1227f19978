// What the bar and line charts share: Chart.js on a canvas, in the theme's colours.

import { h } from "../lib/dom.js";
import { theme, themeColor } from "../lib/theme.js";

/** @import { Chart, ChartConfiguration } from "chart.js" */

/** @type {Map<string, string>} */
const colors = new Map();
theme.addEventListener("change", () => colors.clear());

/** @param {string} name */
export function color(name) {
  if (!colors.has(name)) colors.set(name, themeColor(name));
  return colors.get(name) ?? "";
}

/** @param {(value: number) => string} format */
export function valueAxis(format) {
  return {
    beginAtZero: true,
    suggestedMax: 1,
    grid: { color: () => color("grid"), drawBorder: false, tickLength: 0 },
    ticks: {
      color: () => color("muted"),
      maxTicksLimit: 5,
      padding: 8,
      precision: 0,
      callback: (/** @type {string | number} */ value) => format(Number(value)),
    },
  };
}

export const TOOLTIP = {
  backgroundColor: "#11141c",
  borderColor: "#3a4152",
  borderWidth: 1,
  padding: 10,
  boxPadding: 4,
};

/**
 * @template {"bar" | "line"} Type
 * @param {HTMLCanvasElement} canvas
 * @param {AbortSignal} signal Ends the chart.
 * @param {ChartConfiguration<Type>} configuration
 * @returns {{element: HTMLElement, chart: Chart<Type>}}
 */
export function mountChart(canvas, signal, configuration) {
  const { defaults } = window.Chart;
  defaults.font.family = getComputedStyle(document.body).fontFamily;
  defaults.font.size = 11;
  defaults.animation = false;
  defaults.maintainAspectRatio = false;
  defaults.plugins.legend.display = false;

  const element = h("div", { class: "chart" }, canvas);
  const chart = new window.Chart(canvas, configuration);
  theme.addEventListener("change", () => chart.update(), { signal });
  signal.addEventListener("abort", () => chart.destroy());
  return { element, chart };
}
