// Commands to paste into a shell, and a connection string, for this broker and one of its hubs.

import { get } from "../lib/api.js";
import { credentials } from "../lib/credentials.js";
import { h, update } from "../lib/dom.js";
import { shellWord } from "../lib/format.js";
import { showDialog } from "../ui/forms.js";
import { button, copyButton } from "../ui/parts.js";
import { Region } from "../ui/region.js";

/** @import { BrokerNode, Hub } from "../../api.js" */

// Where `braid tls create` writes its authority.
const CA_FILE = "tls/ca.crt";

/** A body that has what the hub takes its keys from. @param {Hub | undefined} hub */
export function sampleBody(hub) {
  const body = Object.create(null);
  /** @param {string} pointer @param {string | number} value */
  function put(pointer, value) {
    const names = pointer
      .split("/")
      .slice(1)
      .map((name) => name.replaceAll("~1", "/").replaceAll("~0", "~"));
    const last = names.pop() ?? "";
    const parent = names.reduce(
      (at, name) => (typeof at[name] === "object" ? at[name] : (at[name] = Object.create(null))),
      body,
    );
    parent[last] = value;
  }
  put("/message", "hello");
  if (hub?.sort_key_path != null) put(hub.sort_key_path, hub.sort_key_type === "number" ? 1 : "first");
  for (const pointer of hub?.key_paths ?? []) put(pointer, "example");
  return JSON.stringify(body);
}

/** @param {BrokerNode} node @param {Hub | undefined} hub */
function commandLine(node, hub) {
  const name = hub?.name ?? "orders";
  /** @param {string} command @param {string} [options] */
  function braid(command, options = "") {
    const words = name.startsWith("-") ? [options, "--", shellWord(name)] : [shellWord(name), options];
    return ["braid", command, node.tls.native && !node.has_keys && "--tls", ...words].filter(Boolean).join(" ");
  }
  const trust = node.tls.native && `export BRAID_TLS_CA=${CA_FILE}`;
  const broker = node.has_keys
    ? "export BRAID_CONNECTION_STRING='Endpoint=sb://…'"
    : `export BRAID_BROKER=${shellWord(node.addresses.native)}`;
  if (hub?.feed) {
    const follow = `echo ann,bob | ${braid("feed follow")}`;
    return [
      broker,
      trust,
      follow,
      `echo hello | ${braid("feed post", "--author bob")}`,
      braid("feed home", "--viewer ann"),
    ];
  }
  const send = `echo ${shellWord(sampleBody(hub))} | ${braid("send", hub?.key_paths.length ? "" : "--key example")}`;
  return [broker, trust, !hub && braid("hub create"), send, braid("consume", "--group example --idle-exit 2s")];
}

/** @param {BrokerNode} node @param {Hub | undefined} hub */
function overHttp(node, hub) {
  // Given only a name, curl asks for the secret, which then stays out of the shell's history.
  const user = node.has_keys && `-u ${shellWord(credentials()?.name ?? "KEY_NAME")}`;
  const curl = ["curl", node.tls.http && `--cacert ${CA_FILE}`, user].filter(Boolean).join(" ");
  /** @param {string} path @param {object} [body] */
  function request(path, body) {
    const url = shellWord(new URL(`api/v1/hubs${path}`, location.href).href);
    return body ? `${curl} ${url} \\\n  --json ${shellWord(JSON.stringify(body))}` : `${curl} ${url}`;
  }
  const name = hub?.name ?? "orders";
  if (hub?.feed)
    return [request(`/${name}/posts`, { author: "bob", body: "hello" }), request(`/${name}/home?viewer=ann`)];
  const event = { ...(!hub?.key_paths.length && { key: "example" }), json: JSON.parse(sampleBody(hub)) };
  return [!hub && request("", { name }), request(`/${name}/events`, event), request(`/${name}/events?from=earliest`)];
}

/** A broker without keys accepts any. @param {BrokerNode} node @param {Hub | undefined} hub */
function connectionString(node, hub) {
  const name = node.has_keys ? (credentials()?.name ?? "KEY_NAME") : "RootManageSharedAccessKey";
  return [
    `Endpoint=sb://${node.addresses.amqp}/`,
    `SharedAccessKeyName=${name}`,
    `SharedAccessKey=${node.has_keys ? "YOUR_SECRET" : "SAS_KEY_VALUE"}`,
    hub && `EntityPath=${hub.name}`,
    !node.tls.amqp && "UseDevelopmentEmulator=true",
  ]
    .filter(Boolean)
    .join(";");
}

/** As the Java client's properties. @param {BrokerNode} node */
function kafkaSettings(node) {
  const protocol = [node.has_keys && "SASL", node.tls.kafka ? "SSL" : "PLAINTEXT"].filter(Boolean).join("_");
  const login = `username="${credentials()?.name ?? "KEY_NAME"}" password="YOUR_SECRET"`;
  return [
    `bootstrap.servers=${node.addresses.kafka}`,
    protocol !== "PLAINTEXT" && `security.protocol=${protocol}`,
    node.has_keys && "sasl.mechanism=PLAIN",
    node.has_keys && `sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required ${login};`,
  ];
}

/** @param {BrokerNode} node @param {Hub | undefined} hub With none, the commands make one. */
export function connectSnippets(node, hub) {
  /** @param {string} title @param {(string | false)[]} lines */
  function snippet(title, lines) {
    const text = lines.filter(Boolean).join("\n");
    const top = h("div", { class: "tools" }, h("h3", {}, title), copyButton(text));
    return h("div", {}, top, h("pre", { class: "code shell", tabindex: 0 }, text));
  }
  return h(
    "div",
    { class: "snippets" },
    snippet("Command line", commandLine(node, hub)),
    snippet("HTTP", overHttp(node, hub)),
    !hub?.feed && snippet("Kafka clients", kafkaSettings(node)),
    !hub?.feed && snippet("Event Hubs SDKs", [connectionString(node, hub)]),
    (node.tls.native || node.tls.http) &&
      h(
        "p",
        { class: "muted" },
        h("code", {}, CA_FILE),
        " comes from ",
        h("code", {}, "braid tls create"),
        ". Leave it out if your system already trusts the broker's certificate.",
      ),
  );
}

/** @param {Hub} hub */
export function openConnect(hub) {
  const closed = new AbortController();
  const region = new Region();
  const title = `Connect to ${hub.name}`;
  const close = h(
    "div",
    { class: "actions" },
    button("Close", () => dialog.close()),
  );
  const dialog = showDialog(title, region.element, close);
  dialog.classList.add("broad");
  dialog.addEventListener("close", () => closed.abort());
  region.load(closed.signal, async () =>
    update(region.body, connectSnippets(await get("node", {}, closed.signal), hub)),
  );
}
