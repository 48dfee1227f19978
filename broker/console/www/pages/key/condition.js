// Which of a key's events or rows to show, and in what order. The URL's parameters are those of the API.

import { h } from "../../lib/dom.js";
import { fromLocalTime, toLocalTime } from "../../lib/format.js";
import { currentRoute, go, hubUrl } from "../../lib/router.js";
import { field, form, input, select, showField, submitButton, timeInput } from "../../ui/forms.js";
import { keyQuery } from "../../ui/hub-parts.js";

/** @import { Params } from "../../lib/router.js" */

const COMPARISONS = { eq: "equals", lt: "is below", le: "is at most", gt: "is above", ge: "is at least" };
const TESTS = [...Object.keys(COMPARISONS), "begins_with"];

/** @param {Params} params */
export const conditionOf = (params) =>
  Object.fromEntries([...TESTS, "since", "until", "desc"].map((name) => [name, params[name]]));

/** @param {import("../../../api.js").Hub} hub */
export function conditionForm(hub) {
  const prefix = hub.sort_key_type === "string" && { begins_with: "begins with" };
  const test = select({ any: "is anything", ...COMPARISONS, between: "is between", ...prefix });
  const [value, upper] = [input({ class: "mono" }), input({ class: "mono" })];
  const [since, until] = [timeInput(), timeInput()];
  const order = select(
    hub.table ? { false: "Ascending", true: "Descending" } : { false: "Oldest first", true: "Newest first" },
  );

  function showFields() {
    showField(value, test.value !== "any");
    showField(upper, test.value === "between");
  }
  test.onchange = showFields;

  function apply() {
    const bounds = { any: {}, between: { ge: value.value, le: upper.value } }[test.value] ?? {
      [test.value]: value.value,
    };
    const times = { since: fromLocalTime(since.value), until: fromLocalTime(until.value) };
    go(
      hubUrl(hub.name, "key", {
        ...keyQuery(currentRoute().params),
        ...bounds,
        ...times,
        desc: order.value === "true" || null,
      }),
    );
  }

  const fields = [
    ...(hub.sort_key_path == null ? [] : [field("Sort key", test), field("Value", value), field("And", upper)]),
    field("Since", since),
    field("Until", until),
    field("Order", order),
  ];
  return {
    element: h("div", { class: "toolbar filters" }, form("inline", apply, fields, submitButton("Apply"))),
    /** @param {Params} params */
    show(params) {
      const given = TESTS.find((name) => params[name] != null);
      const between = params.ge != null && params.le != null;
      test.value = between ? "between" : (given ?? "any");
      value.value = (between ? params.ge : given && params[given]) ?? "";
      upper.value = (between && params.le) || "";
      since.value = toLocalTime(params.since);
      until.value = toLocalTime(params.until);
      order.value = String(params.desc === "true");
      showFields();
    },
  };
}
