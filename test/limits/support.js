import { once } from "node:events";
import { connect } from "node:net";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, onTestFinished, test, vi } from "vitest";
import { dial, startGateway } from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";

export const MIB = 2 ** 20;

setFlagsFromString("--expose-gc");
const gc = runInNewContext("gc");

/** The heap and the buffers that are in use, with the module's memory. */
export function heldBytes() {
  gc();
  gc();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

export async function rawSocket(url) {
  const socket = connect({ host: "127.0.0.1", port: Number(new URL(url).port), noDelay: true });
  onTestFinished(() => socket.destroy());
  await once(socket, "connect");
  return socket.on("error", () => {}).resume();
}

/** Sends until a send has waited for many round trips of `witness`, or `most` bytes have gone. Gives the bytes. */
async function sendUntilStalled(connection, witness, most) {
  const message = new Uint8Array(MIB / 4);
  for (let sent = 0; sent < most; sent += message.length) {
    let isTaken = false;
    connection.send(message).then(
      () => {
        isTaken = true;
      },
      () => {},
    );
    for (let trips = 0; !isTaken; trips++) {
      if (trips === 100) return sent;
      await witness.send("tick");
      await witness.receive();
    }
  }
  return most;
}

/** For a carrier of streams, whose URL starts with `scheme`. */
export function testStreamLimits(scheme, ports = {}) {
  const urlOf = (gateway) => gateway.urls.find((url) => url.startsWith(scheme));

  test(`${scheme} a client that sends and never reads is held back, at a bounded cost to both`, async () => {
    const gateway = await startGateway({ ...ports, onError() {} });
    const [deaf, witness] = [await dial(urlOf(gateway)), await dial(urlOf(gateway))];
    const before = heldBytes();
    // Most of what is sent lies in the system's socket buffers.
    expect(await sendUntilStalled(deaf, witness, 256 * MIB)).toBeLessThan(256 * MIB);
    expect(heldBytes() - before).toBeLessThan(24 * MIB);
  });

  test(`${scheme} a handler that sends without waiting to such a client is stopped`, async () => {
    const onError = vi.fn();
    const gateway = await startGateway({ ...ports, onError, maxQueuedBytes: MIB }, async (connection) => {
      while (connection.canSend) {
        connection.send(new Uint8Array(MIB / 4));
        await new Promise(setImmediate);
      }
    });
    await dial(urlOf(gateway));
    await expect.poll(() => onError.mock.calls[0]?.[0].code, PATIENT).toBe("queue-full");
  });
}
