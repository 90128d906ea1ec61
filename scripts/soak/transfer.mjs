// One long transfer, with each byte compared as it arrives.
import { randomBytes } from "node:crypto";
import { check, counts, itls, MIB, measure, mib, newFleet, seconds } from "./part.mjs";

const MESSAGE_SIZE = 1_000_000;
const RECORDS_PER_KEY = 500;
const RECORD_SIZE = 16_384;
const ALLOWANCE = 16 * MIB;

// The stride is prime to the pool's spare length, so a million messages in a row all differ.
const pool = randomBytes(2 * MESSAGE_SIZE);
const messageAt = (index) => pool.subarray((index * 7919) % MESSAGE_SIZE).subarray(0, MESSAGE_SIZE);

const seen = { messages: 0, intact: 0, keyUpdates: 0, peak: 0 };
const held = () => {
  const { wasm, heap } = measure();
  return wasm + heap;
};

const { authority, gatewayKey } = await newFleet();
const trace = ({ name, direction }) => {
  if (name === "KeyUpdate" && direction === "received") seen.keyUpdates++;
};
const gateway = await itls.listen({ credential: gatewayKey, port: 0, trace }, async (connection) => {
  for await (const { data } of connection) {
    if (Buffer.compare(data, messageAt(seen.messages++)) === 0) seen.intact++;
    if (seen.messages % 250 === 1) seen.peak = Math.max(seen.peak, held());
  }
});
const connection = await itls.connect(gateway.url, {
  credential: await authority.issue("device"),
  peer: "gateway",
  keyUpdateAfterRecords: RECORDS_PER_KEY,
});
const before = held();
for (let index = 0; index < counts.megabytes; index++) await connection.send(messageAt(index));
await connection.close();
await gateway.close();

const dueUpdates = Math.floor((counts.megabytes * MESSAGE_SIZE) / RECORD_SIZE / RECORDS_PER_KEY);
check(
  seen.messages === counts.megabytes && seen.intact === counts.megabytes,
  `${seen.intact} of ${counts.megabytes} MB arrived intact and in order (${seconds()})`,
);
check(seen.keyUpdates >= dueUpdates, `${seen.keyUpdates} key updates, where ${dueUpdates} were due`);
check(
  seen.peak - before <= ALLOWANCE,
  `both ends held at most ${mib(seen.peak - before)} more than before it`,
);
