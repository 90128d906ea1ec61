// The advice's code is pasted into listen and connect, and each promise is checked on the wire.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect as connectTcp } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { HANDSHAKES } from "../../ts/lab/costs/handshakes.js";
import { advise, HANDSHAKE_IDS, ONE_PASS_IDS, SERVICES } from "../../ts/lab/index.js";
import { LAB_KEYS } from "../../ts/lab/keys.js";
import { connect, createOpener, createSealer, listen, MemoryStore } from "../../ts/node.js";
import { startProxy } from "../support/fixtures.js";
import { CHACHA, knownCosts } from "./known-costs.js";
import { CLIENT, paste, REQUEST } from "./pasted-advice.js";

const KEY_SHARE = /key_share|identity_share|hidden_share/;

const costs = await knownCosts({ suites: [CHACHA] });

/** It has been up for a minute by `now`, and has a store of its own. */
async function startGateway(options, now) {
  const seen = { peers: [], messages: [], failures: 0 };
  let uptimeMs = -60_000;
  const gateway = await listen(
    { ...options, now: () => now() + uptimeMs, onError: () => seen.failures++ },
    async (connection) => {
      seen.peers.push(connection.peer);
      for await (const message of connection) {
        seen.messages.push(message.text());
        await connection.send(message.data);
      }
    },
  );
  uptimeMs = 0;
  onTestFinished(() => gateway.close({ timeoutMs: 200 }));
  return Object.assign(seen, { url: gateway.urls[0] });
}

const portOf = (url) => Number(new URL(url).port);

/** As startProxy, for datagrams. Each client address is a session. */
async function startUdpProxy(url) {
  const open = () => {
    const socket = createSocket("udp4").on("error", () => {});
    onTestFinished(() => socket.close());
    return socket;
  };
  const [near, sessions] = [open(), []];
  near.on("message", (datagram, { port }) => {
    if (!sessions.some((each) => each.port === port)) {
      sessions.push({
        port,
        up: [],
        far: open().on("message", (reply) => near.send(reply, port, "127.0.0.1")),
      });
    }
    const { up, far } = sessions.find((each) => each.port === port);
    up.push(datagram);
    far.send(datagram, portOf(url), "127.0.0.1");
  });
  await once(near.bind(0, "127.0.0.1"), "listening");
  return { url: `udp://127.0.0.1:${near.address().port}`, sessions };
}

/** Whether a gateway with the same keys, and none of the first one's memory, delivers a recorded first flight. */
async function isDelivered(gateway, flight) {
  const socket = connectTcp({ host: "127.0.0.1", port: portOf(gateway.url) });
  onTestFinished(() => socket.destroy());
  socket.on("error", () => {}).resume();
  socket.write(flight);
  await new Promise((resolve) => socket.once("data", resolve).once("close", resolve));
  socket.end();
  await expect.poll(() => gateway.failures + gateway.messages.length, { timeout: 20_000 }).toBeGreaterThan(0);
  return gateway.messages.length > 0;
}

/** The services that are seen, one way or the other, must be as promised. */
function expectPromises({ givesUp }, observed) {
  const promised = Object.keys(observed).map((name) => [
    name,
    !givesUp.some(({ service }) => service === name),
  ]);
  expect(Object.keys(SERVICES)).toEqual(expect.arrayContaining(Object.keys(observed)));
  expect(observed).toEqual(Object.fromEntries(promised));
}

test.each(HANDSHAKE_IDS)("the options for %s connect, and give what is promised", async (id) => {
  const { delivery } = HANDSHAKES[id];
  const link = { mtu: 576, latencyMs: 1000 };
  const { choice } = advise(costs, { needs: [], delivery, link, handshakes: [id], connectionsPerDay: 1.5 });
  const { gatewayOptions, clientOptions } = paste(choice);
  const now = () => LAB_KEYS.timeMs;
  const gateway = await startGateway(gatewayOptions, now);
  const { url, sessions } = await (delivery === "stream" ? startProxy : startUdpProxy)(gateway.url);
  const store = new MemoryStore();
  const traces = [];
  const visit = async (more) => {
    const connection = await connect(url, { ...clientOptions, now, store, ...more });
    if (clientOptions.earlyData === undefined) await connection.send(REQUEST);
    expect((await connection.receive()).text()).toBe(REQUEST);
    await connection.close();
    return connection.handshake;
  };
  const first = await visit();
  const again = await visit({ trace: (event) => traces.push(event) });
  expect(again).toMatchObject({ mode: HANDSHAKES[id].mode, suite: choice.suite });
  expect(gateway.messages).toEqual([REQUEST, REQUEST]);

  const [peer] = gateway.peers;
  expectPromises(choice, {
    "client-authentication": peer.kind !== "anonymous",
    "no-key-table": gatewayOptions.psk === undefined,
    "early-data": again.earlyData === "accepted",
    "first-contact": first.earlyData === "accepted",
    "no-client-state": first.mode === again.mode,
    "hidden-client": !Buffer.concat(sessions.flatMap(({ up }) => up)).includes(CLIENT),
    "post-quantum": again.postQuantum || peer.kind === "psk",
    "standard-tls": peer.kind !== "identity",
  });
  if (delivery === "datagrams") {
    expect(Math.max(...sessions.flatMap(({ up }) => up.map(({ length }) => length)))).toBeLessThanOrEqual(
      576 - 28,
    );
    return;
  }
  const [hello] = sessions[1].up;
  const serverHello = traces.findLast(({ name }) => name === "ServerHello");
  const thiefReads = await isDelivered(await startGateway(gatewayOptions, now), hello);
  const later = await startGateway(gatewayOptions, () => now() + 2 * 86_400_000);
  expectPromises(choice, {
    "forward-secrecy": !thiefReads && KEY_SHARE.test(JSON.stringify(serverHello.fields)),
    "replay-protection": !(await isDelivered(later, hello)),
  });
});

test.each(ONE_PASS_IDS)("the options for %s seal and open, and give what is promised", async (id) => {
  const situation = {
    needs: [],
    delivery: "one-way",
    handshakes: [id],
    messages: 8,
    messageSize: REQUEST.length,
  };
  const { choice } = advise(costs, situation);
  const sealer = createSealer(paste(choice).sealerOptions);
  const writer = id.includes("segments") && sealer.writer();
  const messages = Array(8).fill(REQUEST);
  const packets = writer
    ? [...messages.flatMap((data) => writer.write(data)), ...writer.end()]
    : messages.map((data) => sealer.seal(data));
  async function openAll(options, isNew) {
    const opener = createOpener(options);
    onTestFinished(() => opener.close());
    if (isNew) await opener.acceptEarlierMessages();
    const reader = opener.reader();
    const opened = [];
    for (const packet of packets) {
      const result = await (writer ? reader.read(packet, "radio") : opener.open(packet)).catch(
        () => undefined,
      );
      opened.push(
        ...(writer ? (result?.samples ?? []) : [result ?? []].flat()).map(({ data }) => ({
          ...result,
          data,
        })),
      );
    }
    return opened;
  }
  const { openerOptions } = paste(choice);
  const opened = await openAll(openerOptions, true);
  expect(opened.map(({ data }) => data)).toEqual(messages);
  expect(Buffer.concat(packets)).toHaveLength(choice.bytes);
  expectPromises(choice, {
    "client-authentication": opened[0].peer.name === CLIENT,
    "forward-secrecy": (await openAll(paste(choice).openerOptions, true)).length === 0,
    "client-forward-secrecy": opened[0].ephemeral,
    "replay-protection": (await openAll(openerOptions, false)).length === 0,
    "hidden-client": !Buffer.concat(packets).includes(CLIENT),
  });
});
