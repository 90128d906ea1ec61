import { expect, test } from "vitest";
import { testDatagrams } from "../support/datagram-cases.js";
import { dial, startGateway } from "../support/fixtures.js";
import { udpSocket, withPort } from "../support/udp-proxy.js";
import { PORTS, urlOf } from "./support.js";

testDatagrams("webtransport", PORTS);

test("of several URLs, datagrams go over WebTransport, or else become a WebSocket's messages", async () => {
  const gateway = await startGateway({ ...PORTS, udp: { port: 0 } });
  expect(await dial(gateway.urls, { datagrams: true, headStartMs: 20_000 })).toMatchObject({
    carrier: "webtransport",
    reliable: false,
  });
  const blocked = withPort(urlOf(gateway), await udpSocket());
  expect(await dial([blocked, gateway.url], { datagrams: true })).toMatchObject({
    carrier: "websocket",
    reliable: true,
  });
});
