import { WebTransport } from "rwebtransport";
import { expect, onTestFinished, test } from "vitest";
import { testStreamLimits } from "../limits/support.js";
import { echoed } from "../support/datagram-cases.js";
import { dial, startGateway } from "../support/fixtures.js";
import { bare, hashesOf, PORTS, urlOf } from "./support.js";

testStreamLimits("https:", PORTS);

test("silent sessions are bounded in number, and the oldest gives way", async () => {
  const url = urlOf(await startGateway({ ...PORTS, maxPendingHandshakes: 2, handshakeTimeoutMs: 60_000 }));
  const established = await dial(url);
  await established.confirmed;
  const sessions = [];
  while (sessions.length < 3) {
    const session = new WebTransport(bare(url), { serverCertificateHashes: hashesOf(url) });
    await session.ready;
    onTestFinished(() => session.close());
    sessions.push(session);
  }
  expect(await sessions[0].closed).toMatchObject({ closeCode: 0 });
  await echoed(await dial(await sessions[1].createBidirectionalStream()), "a late one");
  await echoed(established, "an old one");
});
