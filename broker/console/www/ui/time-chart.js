// Figures over time. The broker keeps no history, so the lines start when the page is opened.

import { h, update } from "../lib/dom.js";
import { TOOLTIP, color, mountChart, valueAxis } from "./chart.js";

/** @typedef {{time: number, values: number[]}} Sample */

const SPAN_MS_MIN = 10_000;
const SPAN_MS_MAX = 300_000;
export const LINES_MAX = 8;

/** @param {string | number} time */
const clock = (time) => new Date(Number(time)).toLocaleTimeString("en-GB");

export class TimeChart {
  /** @type {Sample[]} */
  #samples = [];
  #legend = h("ul", { class: "legend" });
  #chart;

  /** @param {string} label @param {(value: number) => string} format @param {AbortSignal} signal */
  constructor(label, format, signal) {
    this.label = label;
    this.format = format;
    const canvas = h("canvas", {
      role: "img",
      "aria-label": `${label}, over time. The list after it has the figures.`,
    });
    const { element, chart } = mountChart(canvas, signal, {
      type: /** @type {const} */ ("line"),
      data: { datasets: [] },
      options: {
        interaction: { mode: "index", intersect: false },
        elements: {
          line: { borderWidth: 2 },
          point: { radius: (point) => (point.dataIndex === this.#samples.length - 1 ? 3 : 0) },
        },
        scales: {
          x: {
            type: "linear",
            grid: { display: false, drawBorder: false },
            ticks: {
              color: () => color("muted"),
              maxRotation: 0,
              maxTicksLimit: 7,
              includeBounds: false,
              callback: clock,
            },
          },
          y: valueAxis(format),
        },
        plugins: {
          tooltip: {
            ...TOOLTIP,
            callbacks: {
              title: ([point]) => clock(point.parsed.x),
              label: (point) => `${point.dataset.label}: ${format(point.parsed.y)}`,
            },
          },
        },
      },
    });
    this.#chart = chart;
    this.element = h("div", {}, element, this.#legend);
  }

  /**
   * Takes the figures of now, and draws the lines of the highest few.
   * @param {number[]} values
   * @param {(index: number) => string} nameOf
   */
  add(values, nameOf) {
    const now = Date.now();
    this.#samples = [...this.#samples.filter(({ time }) => time > now - SPAN_MS_MAX), { time: now, values }];
    const [oldest] = this.#samples;
    const highest = [...values.keys()].sort((a, b) => values[b] - values[a]).slice(0, LINES_MAX);
    const lines = highest.sort((a, b) => a - b);

    this.#chart.data.datasets = lines.map((index, line) => ({
      label: nameOf(index),
      data: this.#samples.map((sample) => ({ x: sample.time, y: sample.values[index] })),
      borderColor: () => color(`line-${line}`),
      backgroundColor: () => color(`line-${line}`),
      clip: /** @type {const} */ (false),
    }));
    Object.assign(this.#chart.options.scales?.x ?? {}, { min: Math.min(oldest.time, now - SPAN_MS_MIN), max: now });
    this.#chart.update();

    const entries = lines.map((index, line) => {
      const before = h(
        "span",
        { class: "unseen" },
        `, from ${this.format(oldest.values[index])} at ${clock(oldest.time)}`,
      );
      const swatch = h("span", { class: "swatch", style: `background: var(--line-${line});` });
      return h("li", {}, swatch, `${nameOf(index)}: `, h("b", {}, this.format(values[index])), before);
    });
    update(this.#legend, entries);
    this.#legend.setAttribute("aria-label", this.label);
  }
}
