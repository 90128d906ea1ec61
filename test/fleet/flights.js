// First flights, caught on their way and played again.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { connect as connectTcp } from "node:net";
import { connect } from "../../ts/node.js";
import { sensorKey } from "../support/fixtures.js";

const RETRY_RANDOM = createHash("sha256").update("HelloRetryRequest").digest();

/** The bytes that a client would send first, with this early data. */
export async function firstFlight(data, options) {
  const { readable, writable } = new TransformStream({}, {}, { highWaterMark: 10 });
  const stop = new AbortController();
  const all = {
    credential: sensorKey,
    peer: "gateway",
    earlyData: { data },
    signal: stop.signal,
    ...options,
  };
  const attempt = connect({ readable: new ReadableStream(), writable }, all).catch(() => {});
  const { value } = await readable.getReader().read();
  stop.abort();
  await attempt;
  return value;
}

/** Resolves, when the gateway at this tcp: URL has dealt with it or has gone, to whether it took a ticket. */
export async function play(url, flight) {
  const socket = connectTcp({ host: "127.0.0.1", port: Number(new URL(url).port) });
  const chunks = [];
  socket.on("data", (chunk) => chunks.push(chunk)).end(flight);
  await once(socket, "close").catch(() => {});
  const reply = Buffer.concat(chunks);
  // The last byte of the ServerHello's record is early_key. That of a retry is from its cookie, and may be anything.
  return (
    reply.length > 5 &&
    reply[0] === 22 &&
    !reply.subarray(11, 43).equals(RETRY_RANDOM) &&
    reply[4 + reply.readUInt16BE(3)] === 1
  );
}
