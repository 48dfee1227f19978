import { call } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { go, hubUrl } from "../../lib/router.js";
import { field, input, numberIn, openDialog, select, showField, submitButton } from "../../ui/forms.js";
import { SETTINGS } from "../hub/settings.js";

export function openCreateHub() {
  const name = input({ required: true, placeholder: "orders" });
  const kind = select({
    stream: "Stream: events, in order",
    table: "Table: also the newest row for each key",
    feed: "Feed: posts, follows and home timelines",
  });
  const partitions = input({ type: "number", min: 1, value: 4, required: true });
  const retention = input({ value: "7d", required: true });
  const keyPaths = input({ placeholder: "/customer" });
  const sortPath = input({ placeholder: "/day" });
  const sortType = select({ string: "Text", number: "Number" });
  const description = h("textarea", { rows: 2 });

  const sorting = h(
    "div",
    { class: "row" },
    field("Sort key path", sortPath, "Optional. It orders one key's rows."),
    field("Sort key type", sortType),
  );
  const fields = [
    field("Name", name, "Letters, digits, '.', '_' and '-'."),
    field("Kind", kind),
    h(
      "div",
      { class: "row" },
      field("Partitions", partitions, "This never changes."),
      field("Retention", retention, SETTINGS.retention_ms.hint),
    ),
    field(
      "Key path",
      keyPaths,
      "Takes each event's key from its JSON body; /a+/b joins two. Left empty, senders give keys.",
    ),
    sorting,
    field("Description", description),
  ];
  const showFields = () => {
    showField(keyPaths, kind.value !== "feed");
    sorting.hidden = kind.value !== "table";
  };
  kind.onchange = showFields;
  showFields();

  async function create() {
    const paths = keyPaths.value.trim();
    const sorted = !sorting.hidden && sortPath.value.trim();
    const body = {
      name: name.value.trim(),
      partition_count: numberIn(partitions),
      retention_ms: SETTINGS.retention_ms.parse(retention.value.trim()),
      description: description.value,
      ...(kind.value !== "stream" && { [kind.value]: true }),
      ...(paths && !keyPaths.disabled && { key_paths: paths.split(/\+(?=\/)/) }),
      ...(sorted && { sort_key_path: sorted, sort_key_type: sortType.value }),
    };
    go(hubUrl((await call("POST", "hubs", { body })).name));
  }
  openDialog("Create a hub", submitButton("Create", "primary"), create, fields);
}
