import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect as connectTcp } from "node:net";
import { join } from "node:path";
import { Authority, connect, ItlsCredential } from "itls";
import { describe, expect, onTestFinished, test } from "vitest";
import { startProxy } from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";
import { runProgram, setUpKeys, startProgram } from "./programs.js";

const SECRET = "the boiler is at 78 degrees";
const ANSWERED = { status: 0, stdout: `gateway answered "${SECRET}"\n`, stderr: "" };

async function startRelay(ports = ["0", "0"]) {
  const program = startProgram("examples/relay/relay.js", ...ports);
  const [, forClients, forGateways] = await program.printed(/connect to (\S+)\nGateways dial (\S+)\n/);
  return { ...program, forClients, forGateways };
}

async function startGateway(credentialFile, url) {
  const program = startProgram("examples/relay/gateway.js", credentialFile, url);
  await program.printed(/Waiting for a client/);
  return program;
}

const runClient = (keys, url) => runProgram("examples/relay/client.js", keys.sensor, url, SECRET);

function openSocket(url) {
  const socket = connectTcp(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
  onTestFinished(() => socket.destroy());
  return socket.resume();
}

describe("a gateway behind a relay", { timeout: 60_000 }, () => {
  test("answers a client, and the relay sees no plaintext", async () => {
    const [keys, relay] = await Promise.all([setUpKeys(), startRelay()]);
    // Every byte that enters or leaves the relay passes one of these.
    const taps = [await startProxy(relay.forClients), await startProxy(relay.forGateways)];
    const gateway = await startGateway(keys.gateway, taps[1].url);

    expect(await runClient(keys, taps[0].url)).toEqual(ANSWERED);

    const streams = taps.flatMap(({ sessions: [{ up, down }] }) => [Buffer.concat(up), Buffer.concat(down)]);
    for (const bytes of streams) {
      expect(bytes.length).toBeGreaterThan(100 + SECRET.length);
      expect(bytes.includes("boiler")).toBe(false);
    }
    expect(await gateway.stop("SIGINT")).toMatchObject({
      status: 0,
      stdout: expect.stringContaining(`sensor-17 sent "${SECRET}"`),
      stderr: "",
    });
  });

  test("serves clients side by side, also those that came before it", async () => {
    const [keys, relay] = await Promise.all([setUpKeys(), startRelay()]);
    const credential = await ItlsCredential.import(readFileSync(keys.sensor));
    const texts = ["one", "two", "x".repeat(2 ** 20)];
    const connecting = Promise.all(
      texts.map(() => connect(relay.forClients, { credential, peer: "gateway" })),
    );
    await startGateway(keys.gateway, relay.forGateways);

    const connections = await connecting;
    await Promise.all(connections.map((connection, i) => connection.send(texts[i])));
    const replies = await Promise.all(connections.map((connection) => connection.receive()));
    expect(replies.map((reply, i) => reply.data === texts[i])).toEqual([true, true, true]);
    await Promise.all(connections.map((connection) => connection.close()));
  });

  test("dials again when the relay restarts", async () => {
    const [keys, relay] = await Promise.all([setUpKeys(), startRelay()]);
    const gateway = await startGateway(keys.gateway, relay.forGateways);
    await relay.stop();
    await gateway.printed(/ECONNREFUSED/);

    const restarted = await startRelay(["0", new URL(relay.forGateways).port]);
    expect(await runClient(keys, restarted.forClients)).toEqual(ANSWERED);
  });

  test.for([
    {
      impostor: "the gateway's name from an authority of its own",
      code: "unknown-authority",
      issue: async () =>
        (await Authority.create({ domain: "plant.example" })).issue("gateway", { role: "server" }),
    },
    {
      impostor: "another name from the true authority",
      code: "wrong-name",
      issue: async (keys) =>
        (await Authority.import(readFileSync(keys.authority))).issue("printer", { role: "server" }),
    },
  ])("is not replaced by an impostor with $impostor", async ({ code, issue }) => {
    const [keys, relay] = await Promise.all([setUpKeys(), startRelay()]);
    const file = join(keys.folder, "impostor.json");
    writeFileSync(file, (await issue(keys)).export());
    const impostor = await startGateway(file, relay.forGateways);

    expect(await runClient(keys, relay.forClients)).toEqual({
      status: 1,
      stdout: "",
      stderr: expect.stringMatching(`^${code}: `),
    });
    expect((await impostor.stop()).stdout).not.toContain("boiler");
  });
});

describe("the relay", () => {
  test("keeps 16 spare streams, turns away more, and signals on one when a client comes", async () => {
    const relay = await startRelay();
    const spares = Array.from({ length: 20 }, () => openSocket(relay.forGateways));
    const open = () => spares.filter((socket) => !socket.destroyed);
    await expect.poll(() => open().length, PATIENT).toBe(16);
    expect(spares.map((socket) => socket.bytesRead)).toEqual(spares.map(() => 0));

    const signalled = Promise.any(open().map((socket) => once(socket, "data")));
    openSocket(relay.forClients);
    expect(await signalled).toEqual([Buffer.of(1)]);
  });

  test("gives no client a spare stream that has closed", async () => {
    const relay = await startRelay();
    await once(openSocket(relay.forGateways).end(), "close");
    const spare = openSocket(relay.forGateways);
    openSocket(relay.forClients);
    expect(await once(spare, "data")).toEqual([Buffer.of(1)]);
  });
});
