import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { toDuplex } from "../../ts/node.js";
import { dial, failure, startGateway, startManualGateway, storeWithTicket } from "../support/fixtures.js";

const pipeBack = (connection) => connection.readable.pipeTo(connection.writable);

test("the gateway's order picks the protocol, and a client without any gets messages", async () => {
  const gateway = await startGateway({ alpn: ["mqtt", "http/1.1"] });
  expect((await dial(gateway.url, { alpn: ["http/1.1", "mqtt"] })).alpn).toBe("mqtt");
  expect((await dial(gateway.url)).alpn).toBeUndefined();
  expect(await failure(dial(gateway.url, { alpn: "coap" }))).toMatchObject({
    code: "alpn-mismatch",
    alert: "no_application_protocol",
  });
});

test.each([0, 1])(
  "Web Streams carry more than any message could, and end cleanly (carrier %i)",
  async (which) => {
    const gateway = await startGateway({ alpn: "raw", maxMessageSize: 1000 }, pipeBack);
    const connection = await dial(gateway.urls[which], { alpn: "raw", maxMessageSize: 1000 });
    const data = randomBytes(6_000_000);
    const [back] = await Promise.all([
      buffer(connection.readable),
      new Blob([data]).stream().pipeTo(connection.writable),
    ]);
    expect(back.equals(data)).toBe(true);
    expect((await connection.closed).error).toBeUndefined();
  },
);

test("a Duplex can end its request and still read a slow answer", async () => {
  const gateway = await startGateway({ alpn: "raw", closeTimeoutMs: 500 }, (connection) => {
    const stream = toDuplex(connection);
    const chunks = [];
    stream.on("data", (chunk) => chunks.push(chunk));
    stream.on("end", () =>
      sleep(1200).then(() => stream.end(Buffer.concat(chunks).toString().toUpperCase())),
    );
  });
  const stream = toDuplex(await dial(gateway.url, { alpn: "raw" }));
  Readable.from(["half ", "closed"]).pipe(stream);
  expect(await text(stream)).toBe("HALF CLOSED");
});

test("node:http runs over a Duplex", async () => {
  const server = createServer((req, response) => response.end(`you asked for ${req.url}`));
  const gateway = await startGateway({ alpn: "http/1.1" }, (connection) =>
    server.emit("connection", toDuplex(connection)),
  );
  const connection = await dial(gateway.url, { alpn: "http/1.1" });
  const [response] = await once(
    request({ path: "/reading", createConnection: () => toDuplex(connection) }).end(),
    "response",
  );
  expect(await text(response)).toBe("you asked for /reading");
  expect((await connection.closed).error).toBeUndefined();
});

test("a stream that is cut fails, and does not end", async () => {
  const gateway = await startManualGateway({ alpn: "raw" });
  const stream = toDuplex(await dial(gateway.url, { alpn: "raw" }));
  (await gateway.next()).abort();
  expect((await failure(text(stream))).code).toBe("peer-error");
});

test("early data on a byte stream is its first bytes", async () => {
  const gateway = await startManualGateway({ alpn: "raw" });
  const store = await storeWithTicket(gateway.url, { alpn: "raw" });
  await gateway.next();
  await dial(gateway.url, { alpn: "raw", store, earlyData: { data: "CONNECT" } });
  const first = await (await gateway.next()).receive();
  expect([first.text(), first.early]).toEqual(["CONNECT", "ticket"]);
});

test("early data is not sent on under another protocol than the first offered", async () => {
  const gateway = await startManualGateway({ alpn: "b" });
  const connection = await dial(gateway.url, {
    alpn: ["a", "b"],
    earlyData: { data: "for a", idempotent: true },
  });
  expect(connection.handshake).toMatchObject({ earlyData: "declined", earlyDataReason: "mismatch" });
  await connection.send("for b");
  expect((await (await gateway.next()).receive()).text()).toBe("for b");
});
