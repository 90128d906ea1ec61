// A peer of version 0.1.0 does not acknowledge, and works as it always has.
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../scripts/scratch.js";
import {
  dial,
  echo,
  failure,
  gatewayKey,
  sensorKey,
  startManualGateway,
  storeWithTicket,
} from "../support/fixtures.js";
import { unpackReleased } from "../support/released.js";
import { startClient } from "./support.js";

const loadReleased = (skip) => import(join(unpackReleased(scratchFolder(), skip), "dist/node.js"));

async function expectNoAcknowledgements(peer) {
  const errors = await Promise.all([failure(peer.flush()), failure(peer.request("?"))]);
  expect(errors.map(({ code }) => code)).toEqual(["unsupported", "unsupported"]);
}

test("its gateway serves a connection and a client, early data included", async ({ skip }) => {
  const released = await loadReleased(skip);
  const credential = await released.ItlsCredential.import(gatewayKey.export());
  const gateway = await released.listen({ credential, port: 0 }, echo);
  onTestFinished(() => gateway.close());
  const options = { hideName: false, earlyData: { data: "early" } };
  for (const open of [dial, startClient]) {
    const peer = await open(gateway.url, {
      ...options,
      store: await storeWithTicket(gateway.url, { hideName: false }),
    });
    await peer.send("later");
    const received = [await peer.receive(), await peer.receive()];
    expect(received.map(({ data }) => data)).toEqual(["early", "later"]);
    expect((peer.connection ?? peer).handshake.earlyData).toBe("accepted");
    await expectNoAcknowledgements(peer);
    await peer.close();
  }
});

test("its client is served, and closes cleanly", async ({ skip }) => {
  const released = await loadReleased(skip);
  const gateway = await startManualGateway();
  const credential = await released.ItlsCredential.import(sensorKey.export());
  const client = await released.connect(gateway.url, { credential, peer: "gateway" });
  const server = await gateway.next();
  await client.send("up");
  await (await server.receive()).reply("down");
  expect((await client.receive()).data).toBe("down");
  await expectNoAcknowledgements(server);
  await Promise.all([client.close({ code: 4000 }), server.close()]);
  expect((await server.closed).error).toBeUndefined();
});
