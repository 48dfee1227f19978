// A part of a page that is filled from the broker, with its loading and error states.

import { ApiError } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { notice } from "./parts.js";

/** @param {unknown} error */
export function problem(error) {
  const message = error instanceof Error ? error.message : String(error);
  const forbidden = error instanceof ApiError && error.status === 403;
  const lead = forbidden && h("strong", {}, "Your access key does not allow this. ");
  return notice(forbidden ? "warn" : "bad", lead, message);
}

export class Region {
  #status = h("div", { class: "status", role: "status" });

  /** @param {import("../lib/dom.js").Child[]} children Hidden until the first answer. */
  constructor(...children) {
    this.body = h("div", { class: "body", hidden: true }, ...children);
    this.element = h("div", { class: "region" }, this.#status, this.body);
  }

  /** Runs `work` at each poll. @param {AbortSignal} signal @param {() => Promise<void>} work */
  watch(signal, work) {
    this.#run(signal, work, true);
  }

  /** Runs `work` until it succeeds, or fails for good. @param {AbortSignal} signal @param {() => Promise<void>} work */
  load(signal, work) {
    this.#run(signal, work, false);
  }

  /** @param {AbortSignal} signal @param {() => Promise<void>} work @param {boolean} repeat */
  #run(signal, work, repeat) {
    let answered = false;
    this.element.setAttribute("aria-busy", "true");
    update(this.#status, this.body.hidden && h("div", { class: "loading" }, "Loading…"));
    poll(signal, async () => {
      const failure = await work().then(
        () => null,
        (error) => error,
      );
      if (signal.aborted) return false;
      const passing = failure instanceof ApiError && failure.retriable;
      answered ||= !failure;
      // Figures outlast a passing failure. The shell's banner already tells of a broker that is away.
      this.body.hidden = failure !== null && !(passing && answered);
      update(this.#status, failure && (this.body.hidden || failure.status !== 0) && problem(failure));
      this.element.removeAttribute("aria-busy");
      return passing || (repeat && failure?.status !== 403);
    });
  }
}
