import { createHmac } from "node:crypto";
import { expect, test, vi } from "vitest";
import { loadEngine } from "../../ts/engine/load.js";
import { Authority, ItlsCredential } from "../../ts/node.js";
import { pair } from "../support/endpoints.js";
import { dial, failure, startGateway } from "../support/fixtures.js";

const engine = await loadEngine();
const memory = () => Buffer.from(engine.view(0, 0).buffer);

/** Which of the secrets have any 16 of their bytes left in the module's memory. */
function traces(secrets) {
  const holds = (bytes) =>
    [0, bytes.length - 16].some((at) => memory().includes(bytes.subarray(at, at + 16)));
  return Object.keys(secrets).filter((name) => holds(secrets[name]));
}

function secretsOf(link) {
  const lines = link.of("client", "keylog").map(({ line }) => line.split(" "));
  return Object.fromEntries(
    lines.flatMap(([name, , hex]) => {
      const secret = Buffer.from(hex, "hex");
      const key = createHmac("sha256", secret).update("\x00\x20\x09tls13 key\x00\x01").digest();
      return [
        [name, secret],
        [`${name} key`, key],
      ];
    }),
  );
}

test("an open connection keeps its present secrets only, and a closed one none", () => {
  const options = { keyLog: true, firstContact: true, earlyData: { data: "x" } };
  const link = pair(options, { firstContact: true }).run();
  const secrets = secretsOf(link);
  expect(traces(secrets)).toEqual([
    "CLIENT_TRAFFIC_SECRET_0",
    "CLIENT_TRAFFIC_SECRET_0 key",
    "SERVER_TRAFFIC_SECRET_0",
    "SERVER_TRAFFIC_SECRET_0 key",
    "EXPORTER_SECRET",
  ]);
  link.client.updateKeys();
  link.run();
  expect(traces(secrets)).toEqual(["EXPORTER_SECRET"]);
  const plaintext = Buffer.from("a reading that nobody else should see");
  link.client.send(plaintext);
  link.client.close();
  link.run().server.close();
  link.run();
  expect(traces({ ...secrets, plaintext })).toEqual([]);
});

test("a failed handshake leaves no secret", () => {
  const link = pair({ keyLog: true });
  link.server.receive(link.client.takeOutput());
  link.server.takeEvents();
  link.server.proceed();
  link.server.proceed();
  link.server.takeEvents();
  link.client.receive(
    link.server.takeOutput().map((byte, i, all) => (i === all.length - 1 ? byte ^ 1 : byte)),
  );
  const secrets = secretsOf(link.run());
  expect([link.error("server").code, Object.keys(secrets).length, traces(secrets)]).toEqual([
    "authentication-failed",
    4,
    [],
  ]);
});

test("destroy erases a master secret and private keys, also from the stack", async () => {
  const authority = await Authority.create({ domain: "erased.example", epochSeconds: 0 });
  const credential = await ItlsCredential.import(
    await authority.issue("a", { role: "both" }).then((issued) => {
      const file = issued.export();
      issued.destroy();
      return file;
    }),
  );
  const link = pair({ credential, peer: "a" }, { credential }).run();
  const [{ client, server }] = JSON.parse(credential.export()).keys;
  const s = Buffer.from(JSON.parse(authority.export()).secret, "base64url");
  const q = 0x73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000001n;
  const montgomery = ((BigInt(`0x${s.toString("hex")}`) << 256n) % q).toString(16).padStart(64, "0");
  const secrets = {
    s,
    "s, reversed": Buffer.from(s).reverse(),
    "s, as mcl holds it": Buffer.from(montgomery, "hex").reverse(),
    client: Buffer.from(client, "base64url"),
    server: Buffer.from(server, "base64url"),
  };
  expect(traces(secrets)).toEqual(["s, as mcl holds it", "client", "server"]);
  authority.destroy();
  credential.destroy();
  expect(traces(secrets)).toEqual([]);
  link.client.send("still open");
  expect(link.run().delivered("server")).toEqual(["still open"]);
});

test("a key's lines are in memory while it is in use, and go with it", async () => {
  const authority = await Authority.create({ domain: "lines.example" });
  const [sensor, gateway] = [
    await authority.issue("a"),
    await authority.issue("gateway", { role: "server" }),
  ];
  pair({ credential: sensor }, { credential: gateway }).run();
  const words = () => new Uint32Array(memory().buffer);
  for (const credential of [sensor, gateway]) {
    const before = words().slice();
    credential.destroy();
    const wiped = words().reduce((count, word, i) => count + (word === 0 && before[i] !== 0), 0);
    // 68 lines of six 12-word numbers, of which the first line has a few that are small.
    expect(wiped).toBeGreaterThan(67 * 6 * 12);
  }
});

test("the stack is wiped as deep as it is ever used", () => {
  pair({ scheme: "yuan-li", firstContact: true, earlyData: { data: "x" } }, { firstContact: true })
    .run()
    .client.destroy();
  // The stack is the first MiB, and grows down. Only the entry point's own frame may be left.
  expect(memory().findIndex((byte) => byte !== 0)).toBeGreaterThan(2 ** 20 - 512);
});

test("every way out of a connection gives its memory back", async () => {
  const gateway = await startGateway({ authorize: (_peer, { alpn }) => alpn !== "refused", alpn: "refused" });
  const before = engine.liveBlocks;
  const open = await dial(gateway.url);
  await open.confirmed;
  // Each end and its names: no buffer, and nothing of the handshake.
  expect(engine.liveBlocks - before).toBeLessThanOrEqual(4);
  await open.close();
  (await dial(gateway.url)).abort();
  await failure(dial(gateway.url, { peer: "other" }));
  await failure((await dial(gateway.url, { alpn: "refused" })).confirmed);
  await failure(dial("ftp://127.0.0.1"));
  await vi.waitFor(() => expect(engine.liveBlocks).toBeLessThanOrEqual(before), 10_000);
});

test("connections work on after the memory has grown", () => {
  const link = pair().run();
  const before = memory().length;
  engine.call((exports) => exports.itls_reserve(before));
  link.client.send("after growth");
  expect([memory().length > before, link.run().delivered("server")]).toEqual([true, ["after growth"]]);
});
