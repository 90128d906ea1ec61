// Certificates between two ends of this package. test/interop has other implementations.
import { describe, expect, test, vi } from "vitest";
import { createGateway } from "../../ts/node.js";
import {
  dial,
  echo,
  failure,
  startGateway,
  startManualGateway,
  storeWithTicket,
  streamPair,
} from "../support/fixtures.js";
import { createPki, KEY_TYPES } from "../support/pki.js";

const pki = await createPki();
const pair = ({ cert, key }) => ({ cert, key });
const open = (holder) => ({ ...pair(holder), requireClientCertificate: false });
const certificate = open(await pki.server());
const requiring = { ...pair(certificate), ca: pki.ca };
const fallback = { servername: "localhost", ca: pki.ca };
const plainClient = (more) => ({
  credential: undefined,
  peer: undefined,
  fallback: { ...fallback, ...more },
});

test.each(KEY_TYPES)("a client falls back to a server with a %s certificate", async (keyType) => {
  const gateway = await startManualGateway({
    credential: undefined,
    certificate: open(await pki.server({ keyType })),
  });
  const client = await dial(gateway.url, { fallback, earlyData: { data: "first" } });
  const server = await gateway.next();
  expect(client.peer).toMatchObject({ kind: "certificate", dnsNames: ["localhost"] });
  expect([client.peer.name, client.handshake.mode]).toEqual([undefined, "certificate"]);
  expect(server.peer).toStrictEqual({ kind: "anonymous" });
  expect((await server.receive()).text()).toBe("first");
});

test("one port serves names and certificates, and a certificate's name is never an identity", async () => {
  const gateway = await startManualGateway({ certificate: requiring });
  expect((await dial(gateway.url, { fallback })).peer.kind).toBe("identity");
  expect((await gateway.next()).peer.name).toBe("sensor-17");
  await dial(gateway.url, plainClient(pair(await pki.client({ name: "sensor-17" }))));
  const { peer } = await gateway.next();
  expect([peer.kind, peer.subject, "name" in peer, "domain" in peer]).toEqual([
    "certificate",
    "CN=sensor-17",
    false,
    false,
  ]);
});

test("with fallback, a client still has tickets and resumption at an iTLS gateway, but no first contact", async () => {
  const { url } = await startGateway({ certificate, firstContact: true });
  const options = { fallback, firstContact: true, earlyData: { data: "x" } };
  expect((await dial(url, options)).handshake.earlyDataReason).toBe("no-ticket");
  for (const [resumption, mode] of [
    [false, "ticket"],
    [true, "resumed"],
  ]) {
    const store = await storeWithTicket(url, { fallback, resumption });
    expect((await dial(url, { ...options, store, resumption })).handshake).toMatchObject({
      mode,
      earlyData: "accepted",
    });
  }
});

test("without the option, each side refuses", async () => {
  const plainServer = await startGateway({ credential: undefined, certificate });
  expect((await failure(dial(plainServer.url))).code).toBe("not-itls");
  expect((await failure(dial((await startGateway()).url, plainClient()))).code).toBe("not-itls");
});

describe.each([
  ["expired", "certificate-expired"],
  ["not-yet-valid", "certificate-expired"],
  ["self-signed", "certificate-self-signed"],
  ["untrusted", "certificate-untrusted"],
  ["wrong-purpose", "certificate-wrong-purpose"],
  ["weak-key", "certificate-refused"],
])("a certificate that is %s is refused as %s", (flaw, code) => {
  test("in a server", async () => {
    const gateway = await startGateway({ certificate: open(await pki.server({ flaw })) });
    expect(await failure(dial(gateway.url, plainClient()))).toMatchObject({ code, retryable: true });
  });

  test("in a client", async () => {
    const [onError, handler] = [vi.fn(), vi.fn()];
    const gateway = await startGateway({ certificate: requiring, onError }, handler);
    const connection = await dial(gateway.url, plainClient(pair(await pki.client({ flaw }))));
    expect(await failure(connection.confirmed)).toMatchObject({
      code: "certificate-refused",
      retryable: code === "certificate-expired",
    });
    expect([onError.mock.calls[0][0].code, handler.mock.calls.length]).toEqual([code, 0]);
  });
});

test("the host is a name or an address, and Node's roots are the default", async () => {
  const { url } = await startGateway({ certificate });
  for (const servername of ["LocalHost.", "127.0.0.1", "::1", "[::1]"]) {
    expect((await dial(url, plainClient({ servername }))).peer.kind).toBe("certificate");
  }
  expect((await failure(dial(url, plainClient({ servername: "other.example" })))).code).toBe(
    "certificate-wrong-host",
  );
  expect((await failure(dial(url, plainClient({ ca: undefined })))).code).toBe("certificate-untrusted");
  for (const servername of [undefined, "", "localhost:443", "https://localhost", "*"]) {
    expect((await failure(dial(url, plainClient({ servername })))).code).toBe("invalid-argument");
  }
});

test("a client certificate is required once there is a ca, unless that is turned off", async () => {
  const strict = await startGateway({ certificate: requiring });
  expect((await failure((await dial(strict.url, plainClient())).confirmed)).code).toBe(
    "certificate-required",
  );
  const lenient = await startManualGateway({
    certificate: { ...certificate, ca: pki.ca, requireClientCertificate: false },
  });
  await dial(lenient.url, plainClient());
  expect((await lenient.next()).peer.kind).toBe("anonymous");
});

test("one retry carries both the puzzle and the group", async () => {
  const { url } = await startGateway({ certificate, puzzles: { threshold: 0, difficulty: 6 } });
  await (await dial(url, plainClient())).confirmed;
  expect((await dial(url, { fallback })).peer.kind).toBe("identity");
});

test("a key that is not the certificate's stops the gateway at its start", async () => {
  const options = { credential: undefined, certificate: { ...certificate, key: (await pki.server()).key } };
  expect((await failure(startGateway(options))).code).toBe("invalid-certificate");
  const gateway = createGateway(options, echo);
  expect((await failure(gateway.ready)).code).toBe("invalid-certificate");
  expect(() => gateway.accept(streamPair()[0])).toThrow(/key/);
});
