// Wireshark knows nothing of iTLS. It must still decrypt a connection from the key log, as any TLS 1.3.
import { expect, test } from "vitest";
import { run } from "../../scripts/lib/process.mjs";
import { tshark } from "../../scripts/toolchain/interop.mjs";
import { decodeFrame } from "../../ts/delivery/frames.js";
import { SUITES } from "../../ts/options/algorithms.js";
import { scratchFolder } from "../scripts/scratch.js";
import { dial, startGateway, startProxy, storeWithTicket } from "../support/fixtures.js";
import { pcapOf, SERVER_PORT } from "./pcap.js";
import { fileWith } from "./peers/peer.js";

const program = await tshark();

async function answer(connection) {
  for await (const message of connection) await connection.send(`answer to ${message.text()}`);
}

/** One connection, with a KeyUpdate between its two questions. `prepare(newStore)` gives the client's options. */
async function record(prepare, gatewayOptions) {
  const [chunks, logs] = [[], { client: [], gateway: [] }];
  let ahead = 0;
  const now = () => Date.now() + ahead;
  const gateway = await startGateway(
    { keyLog: (line) => logs.gateway.push(line), now, ...gatewayOptions },
    answer,
  );
  // A gateway takes no first contact until its replay record is older than the window.
  ahead = 60_000;
  const proxy = await startProxy(gateway.urls[1], (bytes, direction, forward) => {
    chunks.push({ direction, bytes });
    forward(bytes);
  });
  const options = await prepare((more) => storeWithTicket(gateway.urls[1], { now, ...more }));
  const connection = await dial(proxy.url, { keyLog: (line) => logs.client.push(line), now, ...options });
  if (options.earlyData === undefined) await connection.send("the first question");
  await connection.receive();
  connection.updateKeys();
  await connection.send("the second question");
  await connection.receive();
  await connection.close();
  return { handshake: connection.handshake, capture: fileWith(pcapOf(chunks)), logs };
}

/** The messages that tshark shows, each with its sender. */
async function decrypt(capture, log) {
  const keys = fileWith(log.map((line) => `${line}\n`).join(""));
  const input = ["-n", "-r", capture, "-d", `tcp.port==${SERVER_PORT},tls`, "-o", `tls.keylog_file:${keys}`];
  const env = { WIRESHARK_CONFIG_DIR: scratchFolder() };
  const output = await run(program, [...input, "-q", "-z", "follow,tls,raw,0"], { env });
  const clientIsSecond = new RegExp(`^Node 0: .*:${SERVER_PORT}$`, "m").test(output);
  return [...output.matchAll(/^(\t?)([0-9a-f]+)$/gm)].flatMap(([, indent, hex]) => {
    const text = textOf(Buffer.from(hex, "hex"));
    return text === undefined
      ? []
      : [`${(indent !== "") === clientIsSecond ? "client" : "gateway"}: ${text}`];
  });
}

/** A message that carries an acknowledgement goes as a control message. Other control messages have no text. */
function textOf(record) {
  const headerSize = 1 << (record[0] >> 6);
  const payload = record.subarray(headerSize);
  return ((record[headerSize - 1] & 3) === 2 ? decodeFrame(payload)?.bytes : payload)?.toString();
}

const CONVERSATION = [
  "client: the first question",
  "gateway: answer to the first question",
  "client: the second question",
  "gateway: answer to the second question",
];
const earlyData = { data: "the first question" };

test.each(SUITES)("a full handshake under %s, from the client's log", async (suite) => {
  const { handshake, capture, logs } = await record(() => ({ suites: [suite] }));
  expect(handshake).toMatchObject({ mode: "full", suite });
  expect(await decrypt(capture, logs.client)).toEqual(CONVERSATION);
});

test("a full handshake after a puzzle, from the gateway's log, and nothing without a log", async () => {
  const { capture, logs } = await record(() => ({}), { puzzles: { threshold: 0, difficulty: 4 } });
  expect(await decrypt(capture, logs.gateway)).toEqual(CONVERSATION);
  expect(await decrypt(capture, [])).toEqual([]);
});

test.each([
  ["ticket", async (newStore) => ({ earlyData, store: await newStore() })],
  ["first-contact", () => ({ earlyData, firstContact: true })],
  [
    "resumed",
    async (newStore) => ({ earlyData, resumption: true, store: await newStore({ resumption: true }) }),
  ],
])("early data in the mode %s", async (mode, prepare) => {
  const { handshake, capture, logs } = await record(prepare, { firstContact: true });
  expect(handshake).toMatchObject({ mode, earlyData: "accepted" });
  expect(await decrypt(capture, logs.client)).toEqual(CONVERSATION);
  expect(logs.gateway).toEqual(expect.arrayContaining(logs.client));
});
