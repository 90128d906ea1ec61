// DTLS 1.3 with a PSK against pion/dtls, in both roles, on loopback UDP.
import { randomBytes } from "node:crypto";
import { createSocket } from "node:dgram";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { run } from "../../scripts/lib/process.mjs";
import { go, versionOf } from "../../scripts/toolchain/interop.mjs";
import { Endpoint } from "../../ts/node.js";
import { FIRST_SUITE_ID, SUITES } from "../../ts/options/algorithms.js";
import { EXPORTER, startProcess } from "./peers/peer.js";

const compiler = await go();
const identity = "meter-1";
let folder;

/** An Endpoint on a socket of its own. `drops(count)` says which of the datagrams either way are lost. */
async function onSocket(endpoint, { psk, port, drops = () => false }) {
  const socket = createSocket("udp4").bind(0, "127.0.0.1");
  await once(socket, "listening");
  const changes = new EventEmitter();
  const events = [];
  let [peerPort, count, timer] = [port, 0];
  function attend() {
    for (let batch = endpoint.takeEvents(); batch.length > 0; batch = endpoint.takeEvents()) {
      events.push(...batch);
      const pause = batch.find(({ type }) => type === "pause");
      if (pause) endpoint.proceed(pause.question === "find-psk" ? psk : undefined);
    }
    for (let datagram = endpoint.takeOutput(); datagram; datagram = endpoint.takeOutput()) {
      if (!drops(++count)) socket.send(datagram, peerPort, "127.0.0.1");
    }
    clearTimeout(timer);
    const { timeoutMs, handleTimeout } = endpoint.datagram;
    timer = timeoutMs === undefined ? undefined : setTimeout(() => attend(handleTimeout()), timeoutMs);
    changes.emit("change");
  }
  socket.on("message", (datagram, from) => {
    peerPort = from.port;
    if (!drops(++count)) attend(endpoint.receive(datagram));
  });
  onTestFinished(() => {
    endpoint.destroy();
    clearTimeout(timer);
    socket.close();
  });
  async function until(condition) {
    for (attend(); !events.some(condition); await once(changes, "change")) {
      expect(events.find(({ type }) => type === "error")?.error).toBeUndefined();
    }
  }
  return {
    port: socket.address().port,
    until,
    unverifiedError: () => endpoint.datagram.unverifiedError,
    traced: (direction) =>
      events.flatMap(({ trace }) => (trace?.direction === direction ? (trace.name ?? []) : [])),
    async echo(text) {
      endpoint.send(text);
      await until(({ message }) => message?.text() === text);
    },
  };
}

async function meet(role, { suite = SUITES[0], mtu = 1200, connectionId = 0, cookie = false, drops, key }) {
  const psk = { key: randomBytes(32), suite };
  const start = (dial) => {
    const id = FIRST_SUITE_ID + SUITES.indexOf(suite);
    const options = { dial, identity, suite: id, mtu, connectionId, cookie, exporter: EXPORTER };
    const json = JSON.stringify({ ...options, key: (key ?? psk.key).toString("base64") });
    return startProcess(join(folder, "peer"), [json]);
  };
  const datagram = { mtu, connectionId: connectionId > 0 ? randomBytes(connectionId + 1) : undefined };
  if (role === "server") {
    const endpoint = Endpoint.server({ psk: true, trace: true, datagram: { ...datagram, address: "pion" } });
    const ours = await onSocket(endpoint, { psk, drops });
    return { endpoint, ours, pion: start(ours.port) };
  }
  const pion = start();
  const port = Number((await pion.stderr.shows(/^listening (\d+)\n/m))[1]);
  const endpoint = Endpoint.client({ psk: { identity, ...psk }, trace: true, datagram });
  return { endpoint, pion, ours: await onSocket(endpoint, { port, drops }) };
}

async function expectAgreement({ endpoint, ours, pion }) {
  await ours.until(({ type }) => type === "confirmed");
  const exported = Buffer.from(endpoint.exportKeyingMaterial(EXPORTER.length, EXPORTER.label));
  await pion.stdout.shows(`exported ${exported.toString("hex")}\n`);
  expect(endpoint.peer).toStrictEqual({ kind: "psk", identity });
  await ours.echo("21.5 C");
}

// pion needs Go 1.24.
describe.skipIf(versionOf(compiler, "go version go") < 124)("with pion", () => {
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "itls-pion-"));
    const cwd = fileURLToPath(new URL("peers/pion", import.meta.url));
    await run(compiler, ["build", "-o", join(folder, "peer"), "."], { cwd, env: { CGO_ENABLED: "0" } });
    await Endpoint.load();
  }, 600_000);
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  describe.each(["client", "server"])("as the %s", (role) => {
    test.each(SUITES.slice(0, 3))("%s, and this side's close", async (suite) => {
      const meeting = await meet(role, { suite });
      await expectAgreement(meeting);
      expect(meeting.endpoint.handshake).toMatchObject({ mode: "psk", suite });
      meeting.endpoint.close();
      await meeting.ours.until(({ type }) => type === "close");
      await meeting.pion.stderr.shows("closed cleanly\n");
    });

    test("fragments and connection IDs, and pion's close", async () => {
      const meeting = await meet(role, { mtu: 99, connectionId: 4 });
      await expectAgreement(meeting);
      expect(meeting.endpoint.maxMessageSize).toBe(99 - 20 - 4);
      meeting.endpoint.send("close");
      await meeting.ours.until(({ type }) => type === "close");
    });

    test("lost parts of the handshake are sent again", async () => {
      await expectAgreement(await meet(role, { mtu: 200, drops: (count) => count === 1 || count === 4 }));
    });

    test("key updates from both sides, until the epoch's bits have wrapped", async () => {
      const meeting = await meet(role, {});
      const { endpoint, ours } = meeting;
      const updates = (direction) => ours.traced(direction).filter((name) => name === "KeyUpdate").length;
      await expectAgreement(meeting);
      for (let round = 1; round <= 3; round++) {
        endpoint.updateKeys();
        await ours.until(() => updates("received") === 2 * round - 1 && endpoint.datagram.settled);
        await ours.echo(`after ours ${round}`);
        endpoint.send("update");
        await ours.until(() => updates("sent") === 2 * round && endpoint.datagram.settled);
        await ours.echo(`after pion's ${round}`);
      }
    });

    test("a wrong key is refused", async () => {
      const { ours } = await meet(role, { key: randomBytes(32) });
      const isRefusal = ({ error }) => error?.alert === "decrypt_error";
      await ours.until((event) => isRefusal(event) || isRefusal({ error: ours.unverifiedError() }));
    });
  });

  test("a client echoes pion's cookie", async () => {
    const meeting = await meet("client", { cookie: true, mtu: 99 });
    await expectAgreement(meeting);
    expect(meeting.ours.traced("received")).toContain("HelloRetryRequest");
  });
});
