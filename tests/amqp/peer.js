// rhea, an AMQP 1.0 client that knows nothing of braid or Event Hubs: node peer.js SCENARIO HOST:PORT
import assert from "node:assert/strict";
import { once } from "node:events";
import console from "node:console";
import process from "node:process";
import { Buffer } from "node:buffer";
import { setTimeout } from "node:timers/promises";
import rhea from "rhea";
import WebSocket from "ws";

const [scenario, address] = process.argv.slice(2);
const [host, port] = address.split(":");
const PARTITION = "hub/ConsumerGroups/$Default/Partitions/0";

async function connect(options = {}) {
  const connection = rhea.create_container().connect({ host, port, reconnect: false, ...options });
  await once(connection, "connection_open");
  return connection;
}

async function sendAll(endpoint, bodies) {
  const sender = endpoint.open_sender("hub");
  await once(sender, "sendable");
  for (const body of bodies) {
    if (!sender.sendable()) await once(sender, "sendable");
    sender.send({ body: rhea.message.data_section(body) });
    await once(sender, "accepted");
  }
}

function collect(endpoint) {
  const receiver = endpoint.open_receiver({ source: PARTITION, credit_window: 0 });
  const bodies = [];
  receiver.on("message", ({ message }) => bodies.push(message.body.content));
  const until = async (count) => {
    while (bodies.length < count) await once(receiver, "message");
  };
  return { receiver, bodies, until };
}

async function close(connection) {
  connection.close();
  await once(connection, "connection_close");
  assert.ifError(connection.error);
}

async function roundTrip(options) {
  const connection = await connect(options);
  // rhea reopens its window of 2,048 frames only between messages, so none may need more than that.
  const sent = [0, 1, 447, 448, 449, 70_000, 800_000].map((size) => Buffer.alloc(size, String(size)));
  await sendAll(connection, sent);
  const { receiver, bodies, until } = collect(connection);
  receiver.add_credit(sent.length);
  await until(sent.length);
  assert.deepEqual(bodies, sent);
  await close(connection);
}

const scenarios = {
  "small-frames": () => roundTrip({ max_frame_size: 512 }),
  anonymous: () => roundTrip({ username: "anonymous" }),
  plain: () => roundTrip({ username: "admin", password: "a-secret-of-some-length" }),
  "web-socket": () =>
    roundTrip({
      connection_details: rhea.websocket_connect(WebSocket)(`ws://${address}/$servicebus/websocket`, ["AMQPWSB10"]),
    }),

  async "wrong-password"() {
    const container = rhea.create_container();
    const connection = container.connect({ host, port, reconnect: false, username: "admin", password: "wrong" });
    const [{ error }] = await once(connection, "connection_error");
    assert.equal(error.condition, "amqp:unauthorized-access");
  },

  // More sends than one grant of credit, and then a drain before and at the end.
  async credit() {
    const connection = await connect();
    await sendAll(connection, Array(1200).fill(Buffer.from("x")));
    const { receiver, bodies } = collect(connection);
    for (const [credit, total] of [
      [5, 5],
      [2000, 1200],
      [3, 1200],
    ]) {
      receiver.add_credit(credit);
      receiver.drain_credit();
      await once(receiver, "receiver_drained");
      assert.deepEqual([bodies.length, receiver.credit], [total, 0]);
    }
    await close(connection);
  },

  // Each side drops a peer that is silent for 2 s.
  async heartbeats() {
    const connection = await connect({ idle_time_out: 2000 });
    await setTimeout(5000);
    assert.ok(connection.is_open());
    await close(connection);
  },

  async "ends-in-turn"() {
    const connection = await connect();
    const [first, second] = [connection.create_session(), connection.create_session()];
    for (const session of [first, second]) session.begin();
    const [ended, kept] = [collect(first), collect(second)];
    for (const { receiver } of [ended, kept]) receiver.add_credit(1);
    const refused = second.open_sender("missing");
    await once(refused, "sender_error");
    assert.match(`${refused.error.condition} ${refused.error.description}`, /^amqp:not-found .*no hub 'missing'/);
    first.close();
    await once(first, "session_close");
    await sendAll(second, [Buffer.from("x")]);
    await kept.until(1);
    kept.receiver.close();
    await once(kept.receiver, "receiver_close");
    assert.equal(ended.bodies.length, 0);
    await close(connection);
  },
};

await scenarios[scenario]();
console.log("done");
process.exit(0);
