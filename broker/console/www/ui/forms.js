// Fields, and the dialogs that hold them.

import { h, update } from "../lib/dom.js";
import { pollNow } from "../lib/poll.js";
import { button } from "./parts.js";
import { problem } from "./region.js";

/** @import { Attributes, Child } from "../lib/dom.js" */

let lastId = 0;

/** @param {Attributes} [attributes] */
export const input = (attributes = {}) =>
  h("input", { autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

export const timeInput = () => input({ type: "datetime-local", step: "any" });

/** @param {number} partitions @param {string} placeholder */
export const partitionInput = (partitions, placeholder) =>
  input({ type: "number", min: 0, max: partitions - 1, placeholder, class: "narrow" });

/** The number in a field of that type in plain digits, since it also takes 1e1. @param {HTMLInputElement} control */
export const numberIn = (control) => (control.value === "" ? undefined : control.valueAsNumber);

/** @param {Record<string, string>} options Labels, by value. @param {string} [chosen] */
export function select(options, chosen) {
  const entries = Object.entries(options);
  return h(
    "select",
    {},
    entries.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );
}

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export function field(label, control, hint) {
  const id = (control.id = `field-${++lastId}`);
  if (hint) control.setAttribute("aria-describedby", `${id}-hint`);
  const note = hint && h("small", { id: `${id}-hint` }, hint);
  return h("div", { class: "field" }, h("label", { for: id }, label), control, note);
}

/**
 * Shows or hides a control's field. A hidden one is disabled, so that it cannot hold up its form.
 * @param {HTMLElement} control
 * @param {boolean} shown
 */
export function showField(control, shown) {
  control.toggleAttribute("disabled", !shown);
  control.parentElement?.toggleAttribute("hidden", !shown);
}

/** @param {string} label @param {string} [look] */
export const submitButton = (label, look = "") => h("button", { class: `button ${look}` }, label);

/**
 * A form that runs `act` once at a time, and shows why it failed while keeping what was typed.
 * @param {string} look @param {() => unknown} act @param {Child} fields @param {Child} buttons
 */
export function form(look, act, fields, buttons) {
  const failure = h("div", { class: "failure", role: "alert" });
  let busy = false;
  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    busy = true;
    update(failure);
    try {
      await act();
    } catch (error) {
      update(failure, problem(error));
    }
    busy = false;
  }
  return h("form", { class: look, onsubmit }, fields, failure, h("div", { class: "actions" }, buttons));
}

/** @param {string} title @param {Child[]} children */
export function showDialog(title, ...children) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", {}, title), ...children);
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Opens a form in a dialog, which closes once `act` has succeeded, unless that gives false. The page then
 * fetches its figures again.
 * @param {string} title
 * @param {HTMLButtonElement} submit
 * @param {() => Promise<boolean | void>} act
 * @param {Child} fields
 * @returns {HTMLDialogElement}
 */
export function openDialog(title, submit, act, fields) {
  async function actAndClose() {
    const view = location.hash;
    if ((await act()) === false) return;
    dialog.close();
    // Another view fetches for itself, and this one might ask for what was just deleted.
    if (location.hash === view) pollNow();
  }
  const dialog = showDialog(
    title,
    form("fields", actAndClose, fields, [button("Cancel", () => dialog.close()), submit]),
  );
  return dialog;
}
