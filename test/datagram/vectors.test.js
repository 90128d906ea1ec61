// test/vectors/datagram.json, reproduced by the core and checked by a computation of its own.
import { createHash, createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import {
  ACK,
  ALERT,
  DATA,
  EpochKeys,
  expandLabel,
  HANDSHAKE,
  hashOf,
  join,
  splitRecords,
} from "./records.js";
import { scene } from "./scene.js";

const { cases } = JSON.parse(readFileSync(new URL("../vectors/datagram.json", import.meta.url), "utf8"));
const hex = (bytes) => Buffer.from(bytes).toString("hex");
const bytesOf = (text) => Buffer.from(text, "hex");

function perform(given) {
  const psk = { key: bytesOf(given.psk), suite: given.suite, modes: ["psk_ke"], maxEarlyData: 64 };
  const own = (side) => ({
    random: (out) => out.set(bytesOf(given.random[side])),
    datagram: { connectionId: given.connection_id && bytesOf(given.connection_id[side]) },
  });
  const client = {
    psk: { ...psk, identity: given.identity },
    suites: [given.suite],
    earlyData: { data: "early" },
  };
  const link = scene({
    mtu: given.mtu,
    psk,
    client: { ...client, ...own("client") },
    server: { psk: true, ...own("server") },
  }).run();
  link.client.updateKeys({ askPeer: false });
  link.run().client.send("ping");
  link.run().client.close();
  return link.run().sent.map(({ from, bytes }) => ({ from, bytes: hex(bytes) }));
}

function schedule({ suite, psk, messages }) {
  const hash = hashOf(suite);
  const digest = (...parts) =>
    createHash(hash)
      .update(join(...parts))
      .digest();
  const mac = (key, data) => createHmac(hash, key).update(data).digest();
  const derive = (secret, label, ...parts) => expandLabel(hash, secret, label, digest(...parts));
  const finished = (secret, ...parts) => mac(expandLabel(hash, secret, "finished"), digest(...parts));
  const [hello, clientFinished] = messages.client.map(bytesOf);
  const [reply, extensions, serverFinished] = messages.server.map(bytesOf);
  const zeros = Buffer.alloc(digest().length);
  const early = mac(zeros, bytesOf(psk));
  const handshake = mac(derive(early, "derived"), zeros);
  const master = mac(derive(handshake, "derived"), zeros);
  const later = (letter) => ({
    2: derive(handshake, `${letter} hs traffic`, hello, reply),
    3: derive(master, `${letter} ap traffic`, hello, reply, extensions, serverFinished),
  });
  const secrets = { client: { 1: derive(early, "c e traffic", hello), ...later("c") }, server: later("s") };
  secrets.client[4] = expandLabel(hash, secrets.client[3], "traffic upd");
  const binder = finished(derive(early, "ext binder"), hello.subarray(0, -zeros.length - 3));
  expect(hello.subarray(-zeros.length)).toEqual(binder);
  expect(serverFinished.subarray(4)).toEqual(finished(secrets.server[2], hello, reply, extensions));
  expect(clientFinished.subarray(4)).toEqual(
    finished(secrets.client[2], hello, reply, extensions, serverFinished),
  );
  return secrets;
}

function readRecords(given, side, secrets) {
  const id = bytesOf(given.connection_id?.[side === "client" ? "server" : "client"] ?? "");
  const datagrams = given.datagrams.filter(({ from }) => from === side).map(({ bytes }) => bytesOf(bytes));
  return datagrams
    .flatMap((datagram) => splitRecords(datagram, id.length))
    .map((record) => {
      if (!record.isProtected) return { epoch: 0, type: record.header[0], content: record.body };
      const epoch = record.epoch || 4;
      expect(hex(record.header.subarray(1, 1 + record.idSize))).toBe(epoch === 1 ? "" : hex(id));
      return { epoch, ...new EpochKeys(given.suite, secrets[epoch], epoch).open(record) };
    });
}

function reassemble(records) {
  const messages = [];
  for (let { content: rest } of records.filter(({ type }) => type === HANDSHAKE)) {
    while (rest.length > 0) {
      const [messageSeq, end] = [rest.readUInt16BE(4), 12 + rest.readUIntBE(9, 3)];
      messages[messageSeq] ??= join(rest.subarray(0, 4), Buffer.alloc(rest.readUIntBE(1, 3)));
      messages[messageSeq].set(rest.subarray(12, end), 4 + rest.readUIntBE(6, 3));
      rest = rest.subarray(end);
    }
  }
  return messages.map(hex);
}

describe.each(cases)("$suite at an MTU of $mtu", (given) => {
  test("the core sends these datagrams", () => {
    expect(perform(given)).toEqual(given.datagrams);
  });

  test("node:crypto finds these secrets and messages in them", () => {
    const secrets = schedule(given);
    const records = {};
    for (const side of ["client", "server"]) {
      const listed = Object.entries(secrets[side]).map(([epoch, secret]) => [epoch, hex(secret)]);
      expect(Object.fromEntries(listed)).toEqual(given.secrets[side]);
      records[side] = readRecords(given, side, secrets[side]);
      expect(reassemble(records[side])).toEqual(given.messages[side]);
    }
    const of = (side, wanted) =>
      records[side].filter(({ type }) => type === wanted).map(({ epoch, content }) => [epoch, hex(content)]);
    expect(of("client", DATA)).toEqual([
      [1, hex("early")],
      [4, hex("ping")],
    ]);
    expect([of("client", ALERT)[0], of("server", ALERT)[0]]).toEqual([
      [4, "0100"],
      [3, "0100"],
    ]);
    // The client's Finished is the first record of epoch 2, and its KeyUpdate of epoch 3.
    const first = (epoch) => [3, `0010${"0".repeat(15)}${epoch}${"0".repeat(16)}`];
    expect(of("server", ACK)).toEqual([first(2), first(3)]);
  });
});
