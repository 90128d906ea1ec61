// itls-sensor against a real gateway, with the ordinary mistakes.
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { compactCredential } from "../../../ts/keys/compact.js";
import { Authority } from "../../../ts/node.js";
import { authority, DAY_MS, EPOCH_MS, sensorKey, serve, startGateway } from "../../support/fixtures.js";
import { saved, sensor, urlOf } from "./programs.js";

const ECHOED = { status: 0, stdout: "21.5 °C\n", stderr: "" };
const failed = (message) => ({ status: 1, stdout: "", stderr: expect.stringMatching(message) });

/** `seen` has how each message came. */
async function site(scheme, options = {}, content = sensorKey.export()) {
  const seen = [];
  const listen = (port) =>
    startGateway({ [scheme]: { port }, onError() {}, ...options }, async (connection) => {
      for await (const message of connection) {
        seen.push(message.early || "late");
        await connection.send(message.data);
      }
    });
  const self = { seen, gateway: await listen(0), path: saved(content, "sensor.json") };
  const url = urlOf(self.gateway, scheme);
  self.ticket = self.path + (scheme === "udp" ? ".udp.ticket" : ".ticket");
  self.run = (...flags) => sensor(...flags, self.path, url, "gateway", "21.5 °C");
  self.restart = () => listen(Number(new URL(url).port));
  return self;
}

describe.each(["tcp", "udp"])("over %s", (scheme) => {
  test("it prints the reply, keeps a private ticket, and is 0-RTT from its second run on", async () => {
    const { run, seen, path, ticket } = await site(scheme);
    expect([await run(), await run(), await run()]).toEqual([ECHOED, ECHOED, ECHOED]);
    expect(seen).toEqual(["late", "ticket", "ticket"]);
    expect([statSync(ticket).mode & 0o777, readdirSync(dirname(path)).length]).toEqual([0o600, 2]);
  });

  test("it meets a gateway that requires post-quantum secrecy only with --post-quantum", async () => {
    const { run, seen } = await site(scheme, { postQuantum: "require" });
    expect(await run()).toEqual(failed(/NOT_POST_QUANTUM.*--post-quantum/));
    expect([await run("--post-quantum"), await run("--post-quantum")]).toEqual([ECHOED, ECHOED]);
    expect(seen).toEqual(["late", "ticket"]);
  });

  test("a gateway that is down is named, and one that has restarted gets the message once", async () => {
    const { run, seen, gateway, restart, ticket } = await site(scheme);
    await run();
    const kept = readFileSync(ticket);
    await gateway.close();
    expect(await run()).toEqual(failed(/UNREACHABLE.*refused/));
    if (scheme === "udp") writeFileSync(ticket, kept);
    await restart();
    expect(await run("--verbose")).toEqual({
      ...ECHOED,
      stderr: expect.stringMatching("early data: resent"),
    });
    expect([await run(), seen]).toEqual([ECHOED, ["late", "late", "ticket"]]);
  });

  test("a gateway of another name or authority gets no message", async () => {
    const { gateway, path, seen } = await site(scheme);
    const url = urlOf(gateway, scheme);
    expect(await sensor(path, url, "gatewya", "secret")).toEqual(failed("WRONG_SERVER_NAME"));
    const other = await (await Authority.create({ domain: "plant.example" })).issue("sensor-17");
    expect(await sensor(saved(other.export()), url, "gateway", "secret")).toEqual(
      failed("UNKNOWN_AUTHORITY"),
    );
    expect(seen).toEqual([]);
  });

  test("a device that is revoked or not let in is told so", async () => {
    const { run, gateway, seen } = await site(scheme);
    await run();
    await gateway.revoke({ domain: "plant.example", name: "sensor-17" });
    expect([await run(), await run(), seen]).toEqual([failed("REVOKED"), failed("REVOKED"), ["late"]]);
    expect(await (await site(scheme, { authorize: () => false })).run()).toEqual(failed("ACCESS_DENIED"));
  });

  test("it solves a puzzle", async () => {
    const observe = vi.fn();
    const { run } = await site(scheme, { observe, puzzles: { threshold: 0, difficulty: 15 } });
    expect(await run()).toEqual(ECHOED);
    expect(observe).toHaveBeenCalledWith({ type: "puzzle", difficulty: 15 });
  });

  test("with no clock it is led to the gateway's epoch, and starts there next time", async () => {
    const old = await authority.issue("sensor-17", { now: () => Date.now() - 3 * EPOCH_MS });
    const { run, seen, path } = await site(scheme, {}, old.export());
    expect([await run("--no-clock"), await run("--no-clock"), seen]).toEqual([
      ECHOED,
      ECHOED,
      ["late", "ticket"],
    ]);
    writeFileSync(`${path}.watermark`, readFileSync(`${path}.watermark`).reverse());
    expect(await run("--no-clock")).toEqual(failed("BAD_WATERMARK"));
  });

  test("a close in place of a reply is named, with its code", async () => {
    const gateway = await startGateway({ [scheme]: { port: 0 }, onError() {} }, async (connection) => {
      await connection.receive();
      await connection.close({ code: 4001 });
    });
    expect(await sensor(saved(sensorKey.export()), urlOf(gateway, scheme), "gateway", "-5")).toEqual(
      failed(/CLOSED.*4001/),
    );
  });
});

test("a damaged ticket costs only a round trip", async () => {
  const { run, seen, ticket } = await site("tcp");
  await run();
  const damages = [
    () => "",
    () => "garbage",
    (bytes) => bytes.subarray(0, 60),
    (bytes) => bytes.with(-48, bytes.at(-48) ^ 0x20),
  ];
  for (const damage of damages) {
    writeFileSync(ticket, damage(readFileSync(ticket)));
    expect(await run()).toEqual(ECHOED);
  }
  expect(seen).toEqual(Array(5).fill("late"));
});

const text = sensorKey.export();
const utf16 = (content) => Buffer.from(content, "utf16le");
const edited = (edit) => JSON.stringify(edit(JSON.parse(text)));

test.each([
  ["with a BOM and CRLF", `\ufeff${text.replaceAll("\n", "\r\n")}`],
  ["as UTF-16", utf16(`\ufeff${text}`)],
  ["as big-endian UTF-16 with no BOM", utf16(text).swap16()],
  ["with its keys in another order", edited((file) => ({ ...file, keys: file.keys.reverse(), note: 1 }))],
  [
    "by itls export, with a flash page's padding",
    Buffer.concat([compactCredential(sensorKey), Buffer.alloc(99, 0xff)]),
  ],
])("a credential saved %s works", async (_name, content) => {
  expect(await (await site("tcp", {}, content)).run()).toEqual(ECHOED);
});

test("a replaced device's credential works, and one from the overlap of a rotation", async () => {
  const successor = await authority.rotate();
  for (const key of [
    await authority.issue("sensör", { generation: 12 }),
    await successor.issue("sensor-17"),
  ]) {
    expect(await (await site("tcp", {}, key.export())).run()).toEqual(ECHOED);
  }
});

test("a credential that cannot be used is named, and no key is shown", async () => {
  const expired = await authority.issue("sensor-17", { validFor: "1d", now: () => Date.now() - 99 * DAY_MS });
  const cases = [
    ["", "is empty"],
    [text.slice(0, 500), "cut short"],
    [authority.export(), "no credential file"],
    [edited((file) => ({ ...file, version: 3 })), "later version"],
    [edited((file) => ({ ...file, name: "sensor-18" })), "BAD_KEY"],
    [edited((file) => ({ ...file, keys: [{ ...file.keys[0], client: "AAAA" }] })), "damaged key"],
    [edited((file) => ({ ...file, keys: [file.keys[0], file.keys[0]] })), "BAD_CREDENTIAL"],
    [compactCredential(sensorKey).subarray(0, 300), "BAD_CREDENTIAL"],
    [compactCredential(sensorKey).with(4, 2), "LATER_VERSION"],
    [(await authority.issue("gateway", { role: "server" })).export(), "no client key"],
    [expired.export(), "KEYS_EXPIRED"],
  ];
  const url = urlOf(await startGateway());
  for (const [content, message] of cases) {
    const result = await sensor(saved(content), url, "gateway", "x");
    expect(result).toEqual(failed(message));
    expect(result.stderr).not.toMatch(/[\w-]{60}/);
  }
  expect(await sensor(`${saved("")}.missing`, url, "gateway", "x")).toEqual(failed("No such file"));
});

test("a wrong URL, port or command line is named", async () => {
  const gateway = await startGateway({ onError() {} });
  const to = (url, ...flags) => sensor(...flags, saved(text), url, "gateway", "x");
  for (const url of [
    gateway.url,
    "127.0.0.1:1",
    "tcp://127.0.0.1",
    "tcp://127.0.0.1:99999",
    "udp://[::1:5",
  ]) {
    expect(await to(url)).toEqual(failed("URL must be"));
  }
  expect(await to(gateway.url.replace("ws:", "tcp:"))).toEqual(failed("NOT_TLS"));
  expect(await to(`tcp://127.0.0.1:${await serve(createServer())}`, "--timeout", "0.2")).toEqual(
    failed("TIMEOUT"),
  );
  expect(await sensor(saved(text))).toEqual(failed("Usage"));
  expect((await to(urlOf(gateway).replace("127.0.0.1", "localhost"))).status).toBe(0);
});
