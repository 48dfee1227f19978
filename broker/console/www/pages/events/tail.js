// The live tail. It holds still while its reader has paused it, or cannot see it, and then goes on from where it was.

import { ApiError, connection, hubPath, serverEvents } from "../../lib/api.js";
import { h, update } from "../../lib/dom.js";
import { plural } from "../../lib/format.js";
import { poll, renewableSignal } from "../../lib/poll.js";
import { EventTable } from "../../ui/event-table.js";
import { badge, empty, iconButton, notice } from "../../ui/parts.js";
import { problem } from "../../ui/region.js";

/** @import { Hub, HubEvent } from "../../../api.js" */

const ROWS_MAX = 200;
const MESSAGE_EVENTS_MAX = 50;
const DRAW_MS = 250;
// A tail that gets more than a list's worth this soon after going on has a backlog that nobody could read.
const CATCH_UP_MS = 2000;

export class Tail {
  /** @type {string | undefined} */
  #cursor;
  /** @type {HubEvent[]} */
  #undrawn = [];
  #received = 0;
  #skipped = 0;
  #paused = false;
  #connected = false;
  #bar = h("div", { class: "tail-bar" });
  #notices = h("div", { class: "status", role: "status" });
  #waiting = empty("Waiting for events", "New ones appear here as they are sent.");
  #nextSignal;
  #table;

  /** @param {Hub} hub @param {string | undefined} partition @param {AbortSignal} signal */
  constructor(hub, partition, signal) {
    this.hub = hub;
    this.partition = partition;
    this.#nextSignal = renewableSignal(signal);
    this.#table = new EventTable(hub, { keys: true, onOpen: () => this.#pause(true) });
    this.#table.show([]);
    // New rows would push the focused one out of the list.
    this.#table.element.addEventListener("focusin", () => this.#pause(true));
    this.element = h("div", {}, this.#bar, this.#notices, this.#table.element, this.#waiting);

    const timer = setInterval(() => this.#paused || this.#draw(), DRAW_MS);
    signal.addEventListener("abort", () => clearInterval(timer));
    document.addEventListener("visibilitychange", () => this.#restart(), { signal });
    // The shell's banner takes over from the broker's last word, that it is stopping.
    connection.addEventListener("offline", () => this.#paused || update(this.#notices), { signal });
    this.#restart();
  }

  /** @param {boolean} paused */
  #pause(paused) {
    this.#paused = paused;
    this.#restart();
  }

  #restart() {
    const signal = this.#nextSignal();
    this.#connected = false;
    this.#drawBar();
    if (this.#paused || document.hidden) return;
    poll(signal, async () => {
      const failure = await this.#follow(signal).catch((error) => error);
      if (signal.aborted) return false;
      this.#connected = false;
      if (failure.status !== 0) update(this.#notices, problem(failure));
      if (failure.retriable) return true;
      this.#cursor = undefined;
      this.#pause(true);
      return false;
    });
  }

  /** @param {AbortSignal} signal */
  async #follow(signal) {
    const query = { partition: this.partition, cursor: this.#cursor, limit: MESSAGE_EVENTS_MAX };
    const catchUpEnd = this.#cursor == null ? 0 : performance.now() + CATCH_UP_MS;
    const before = this.#received;
    for await (const { name, data } of serverEvents(hubPath(this.hub.name, "tail"), { query, signal })) {
      signal.throwIfAborted();
      if (name === "problem") throw new ApiError(data);
      if (name === "behind") {
        this.#skipped += data.skipped;
        update(
          this.#notices,
          notice("warn", h("strong", {}, "The tail fell behind, and skipped ahead: "), `${data.message}.`),
        );
      }
      if (name !== "events") continue;
      if (!this.#connected && query.cursor != null) update(this.#notices);
      this.#connected = true;
      this.#cursor = data.cursor;
      this.#received += data.events.length;
      this.#undrawn = [...this.#undrawn, ...data.events].slice(-ROWS_MAX);
      if (performance.now() < catchUpEnd && this.#received - before > ROWS_MAX) {
        update(
          this.#notices,
          notice("warn", "More events came meanwhile than the list holds, so the tail skipped to the newest."),
        );
        this.#cursor = undefined;
        this.#restart();
      }
    }
  }

  #draw() {
    this.#table.prepend(this.#undrawn.splice(0), ROWS_MAX);
    this.#drawBar();
  }

  #drawBar() {
    this.#waiting.hidden = this.#received > 0 || !this.#connected;
    const state = this.#paused
      ? badge("paused", "warn")
      : this.#connected
        ? badge("live", "good")
        : badge("connecting");
    const counts = [
      `${plural(this.#received, "event")} received`,
      this.#skipped > 0 && `, ${plural(this.#skipped, "event")} skipped`,
      this.#received > ROWS_MAX && `. The newest ${ROWS_MAX} are listed`,
    ];
    const toggle = () => this.#pause(!this.#paused);
    update(
      this.#bar,
      state,
      h("span", { class: "muted" }, counts),
      this.#paused ? iconButton("play", "Resume", toggle, "small") : iconButton("pause", "Pause", toggle, "small"),
    );
  }
}
