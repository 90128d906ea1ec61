// The advice's code is pasted into listen and connect, and each promise is checked on the wire.
import { connect as connectTcp } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { HANDSHAKES } from "../../ts/lab/costs/handshakes.js";
import { certificateInputs } from "../../ts/lab/costs/kit.js";
import { advise, HANDSHAKE_IDS, SERVICES } from "../../ts/lab/index.js";
import { LAB_KEYS } from "../../ts/lab/keys.js";
import { Authority, connect, listen, MemoryStore } from "../../ts/node.js";
import { startProxy } from "../support/fixtures.js";
import { CHACHA, knownCosts } from "./known-costs.js";

const [CLIENT, REQUEST] = ["sensor-17", "21.5 C"];
const KEY_SHARE = /key_share|identity_share/;

const costs = await knownCosts({ suites: [CHACHA] });
const authority = await Authority.create({ domain: "plant.example", epochSeconds: 0 });
const key = crypto.getRandomValues(new Uint8Array(32));
const INPUTS = {
  clientKey: await authority.issue(CLIENT),
  gatewayKey: await authority.issue("gateway", { role: "server" }),
  gatewayName: "gateway",
  identity: CLIENT,
  key,
  pskTable: new Map([[CLIENT, key]]),
  request: REQUEST,
};

/** Runs the code with only the inputs that its comments name. */
function paste({ handshake, code }) {
  const { certificates } = HANDSHAKES[handshake];
  const inputs = { ...INPUTS, ...(certificates && certificateInputs(certificates.key)) };
  const names = [...code.matchAll(/^\/\/ (\w+): /gm)].map(([, name]) => name);
  const run = new Function(...names, `${code}\nreturn { gatewayOptions, clientOptions };`);
  return run(...names.map((name) => inputs[name]));
}

/** It has been up for a minute by `now`, and has a store of its own. */
async function startGateway(options, now) {
  const seen = { peers: [], messages: [], failures: 0 };
  let uptimeMs = -60_000;
  const gateway = await listen(
    { ...options, tcp: { port: 0 }, now: () => now() + uptimeMs, onError: () => seen.failures++ },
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
  return Object.assign(seen, { url: gateway.url });
}

/** Whether a gateway with the same keys, and none of the first one's memory, delivers a recording. */
async function isDelivered(gateway, recording) {
  const socket = connectTcp({ host: "127.0.0.1", port: Number(new URL(gateway.url).port) });
  onTestFinished(() => socket.destroy());
  socket.on("error", () => {}).resume();
  socket.write(recording);
  await new Promise((resolve) => socket.once("data", resolve).once("close", resolve));
  socket.end();
  await expect.poll(() => gateway.failures + gateway.messages.length, { timeout: 20_000 }).toBeGreaterThan(0);
  return gateway.messages.length > 0;
}

test.each(HANDSHAKE_IDS)("the options for %s connect, and give what is promised", async (id) => {
  const { choice } = advise(costs, { needs: [], handshakes: [id], connectionsPerDay: 1.5 });
  const { gatewayOptions, clientOptions } = paste(choice);
  const now = () => LAB_KEYS.timeMs;
  const gateway = await startGateway(gatewayOptions, now);
  const { url, sessions } = await startProxy(gateway.url);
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
  const hello = sessions[1].up[0];
  const serverHello = traces.findLast(({ name }) => name === "ServerHello");
  const thiefReads = await isDelivered(await startGateway(gatewayOptions, now), hello);
  const later = await startGateway(gatewayOptions, () => now() + 2 * 86_400_000);
  const observed = {
    "client-authentication": peer.kind !== "anonymous",
    "forward-secrecy": !thiefReads && KEY_SHARE.test(JSON.stringify(serverHello.fields)),
    "replay-protection": !(await isDelivered(later, hello)),
    "full-strength": !id.includes("rsa2048"),
    "no-key-table": gatewayOptions.psk === undefined,
    "early-data": again.earlyData === "accepted",
    "first-contact": first.earlyData === "accepted",
    "no-client-state": first.mode === again.mode,
    "hidden-client": !Buffer.concat(sessions.flatMap(({ up }) => up)).includes(CLIENT),
    "standard-tls": peer.kind !== "identity",
  };
  expect(choice.givesUp.map(({ service }) => service)).toEqual(
    Object.keys(SERVICES).filter((each) => !observed[each]),
  );
});
