// A bar for each partition or shard. To the keyboard and to screen readers it is a slider over the bars.

import { h } from "../lib/dom.js";
import { TOOLTIP, color, mountChart, valueAxis } from "./chart.js";

/** @typedef {{id: number, value: number, hot?: boolean}} Bar */

// More would be too thin to see or hit, so neighbours then share a bar.
export const BARS_MAX = 64;

export class BarChart {
  /** @type {Bar[]} */
  #all = [];
  /** @type {Bar[]} */
  #drawn = [];
  /** @type {number | undefined} */
  #selected;
  /** @type {number | undefined} The bar that holds the selected one. */
  #marked;
  #cursor = 0;
  #note = h("p", { class: "chart-note" });
  /** @type {HTMLCanvasElement} */
  #canvas;
  #chart;

  /**
   * @param {{label: string, noun: string, color: string, format: (value: number) => string}} look
   * @param {(id: number) => void} onChoose @param {AbortSignal} signal
   */
  constructor(look, onChoose, signal) {
    this.look = look;
    this.onChoose = onChoose;
    this.#canvas = h("canvas", {
      role: "slider",
      tabindex: 0,
      "aria-label": look.label,
      "aria-description": "Arrow keys move between bars. Enter lists a bar's keys.",
      "aria-valuemin": 0,
      onkeydown: (event) => this.#onKey(event),
      onfocus: () => this.#canvas.matches(":focus-visible") && this.#point(),
      onblur: () => this.#point(),
      onclick: (event) => {
        const [hit] = this.#chart.getElementsAtEventForMode(event, "index", { intersect: false }, false);
        if (hit) onChoose(this.#drawn[hit.index].id);
      },
    });
    const { element, chart } = mountChart(this.#canvas, signal, {
      type: /** @type {const} */ ("bar"),
      data: { datasets: [{ data: [], borderRadius: 2, maxBarThickness: 44, categoryPercentage: 0.92 }] },
      options: {
        interaction: { mode: "index", intersect: false },
        elements: { bar: { backgroundColor: ({ dataIndex }) => this.#colorOf(dataIndex) } },
        scales: {
          x: {
            grid: { display: false, drawBorder: false },
            ticks: { color: () => color("muted"), maxRotation: 0, autoSkipPadding: 12 },
          },
          y: valueAxis(look.format),
        },
        plugins: {
          tooltip: {
            ...TOOLTIP,
            displayColors: false,
            callbacks: { title: () => "", label: ({ dataIndex }) => this.#describe(this.#drawn[dataIndex]) },
          },
        },
      },
    });
    this.#chart = chart;
    this.element = h("div", {}, element, this.#note);
  }

  /** @param {Bar[]} bars */
  show(bars) {
    this.#all = bars;
    this.#draw();
  }

  /** @param {number | undefined} id */
  select(id) {
    this.#selected = id;
    this.#draw();
  }

  #draw() {
    if (this.#all.length === 0) return;
    const run = Math.ceil(this.#all.length / BARS_MAX);
    const starts = Array.from({ length: Math.ceil(this.#all.length / run) }, (_, index) => index * run);
    this.#drawn = starts.map((start) =>
      this.#all.slice(start, start + run).reduce((highest, bar) => (bar.value > highest.value ? bar : highest)),
    );
    const selected = this.#all.findIndex(({ id }) => id === this.#selected);
    this.#marked = selected < 0 ? undefined : Math.floor(selected / run);
    this.#chart.data.labels = starts.map((start) => this.#all[start].id);
    this.#chart.data.datasets[0].data = this.#drawn.map((bar) => bar.value);
    this.#chart.update();
    this.#note.textContent = run > 1 ? `Each bar is the highest of ${run} ${this.look.noun.toLowerCase()}s.` : "";
    // While it has the focus, a new figure would be read out at every poll.
    if (document.activeElement !== this.#canvas) this.#announce();
  }

  /** @param {number} index */
  #colorOf(index) {
    const faded = (this.#marked ?? index) !== index;
    return color(`${this.#drawn[index]?.hot ? "hot" : this.look.color}${faded ? "-faded" : ""}`);
  }

  /** @param {Bar} bar */
  #describe(bar) {
    return `${this.look.noun} ${bar.id}: ${this.look.format(bar.value)}${bar.hot ? ", hot" : ""}`;
  }

  #announce() {
    this.#cursor = Math.max(0, Math.min(this.#cursor, this.#drawn.length - 1));
    this.#canvas.setAttribute("aria-valuemax", String(this.#drawn.length - 1));
    this.#canvas.setAttribute("aria-valuenow", String(this.#cursor));
    this.#canvas.setAttribute("aria-valuetext", this.#describe(this.#drawn[this.#cursor]));
  }

  /** Puts the tooltip on the keyboard's bar while the chart has the focus. */
  #point() {
    if (!this.#chart.canvas) return; // It loses the focus when it is taken down, too.
    const active = document.activeElement === this.#canvas ? [{ datasetIndex: 0, index: this.#cursor }] : [];
    this.#chart.setActiveElements(active);
    this.#chart.tooltip?.setActiveElements(active, { x: 0, y: 0 });
    this.#chart.render();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    /** @type {Record<string, number | undefined>} */
    const steps = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, Home: -BARS_MAX, End: BARS_MAX };
    const step = steps[event.key];
    if (event.altKey || event.metaKey || (!step && event.key !== "Enter" && event.key !== " ")) return;
    event.preventDefault();
    this.#cursor += step ?? 0;
    this.#announce();
    this.#point();
    if (!step) this.onChoose(this.#drawn[this.#cursor].id);
  }
}
