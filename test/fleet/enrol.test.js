import { readFileSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { readToken, writeToken } from "../../ts/keys/token.js";
import { Authority, connect, enrol, listen, renew } from "../../ts/node.js";
import {
  closedPort,
  DAY_MS,
  dial,
  failure,
  startGateway,
  startManualGateway,
  startProxy,
} from "../support/fixtures.js";
import { startPlant } from "./plant.js";

const save = () => {};

test("a token gets its name's credential once, and the log shows it", async () => {
  const plant = await startPlant();
  const token = await plant.token("pump/7 é", { validFor: "60d" });
  const saved = [];
  const credential = await enrol(plant.url, { token, save: (each) => saved.push(each) });
  expect(saved).toEqual([credential]);
  expect(credential).toMatchObject({
    name: "pump/7 é",
    authority: plant.authority.params,
    roles: ["client"],
  });
  const gateway = await startGateway({ credential: await plant.enrol("gateway", { role: "server" }) });
  expect((await dial(gateway.url, { credential })).peer.name).toBe("gateway");

  expect(await failure(enrol(plant.url, { token, save }))).toMatchObject({
    code: "invalid-token",
    retryable: false,
  });
  const epoch = plant.now.epoch();
  expect((await plant.events()).slice(0, 3)).toMatchObject([
    { event: "token", name: "pump/7 é" },
    { event: "enrol", name: "pump/7 é", firstEpoch: epoch, lastEpoch: epoch + 2, remoteAddress: "127.0.0.1" },
    { event: "token-used" },
  ]);
  expect(readFileSync(plant.log.path, "utf8")).not.toContain(
    Buffer.from(readToken(token).key).toString("base64url"),
  );
});

test("a reply that is lost, or cannot be saved, leaves the token good", async () => {
  const plant = await startPlant();
  const token = await plant.token("sensor-17");
  const proxy = await startProxy(plant.url, (chunk, direction, forward) =>
    direction === "down" && chunk.length > 1500 ? proxy.sessions.at(-1).cut() : forward(chunk),
  );
  expect(await failure(enrol(proxy.url, { token, save }))).toMatchObject({ retryable: true });
  const full = new Error("disk full");
  expect(await failure(enrol(plant.url, { token, save: () => Promise.reject(full) }))).toBe(full);
  expect((await enrol(plant.url, { token, save })).name).toBe("sensor-17");
  expect((await plant.events()).map(({ event }) => event)).toEqual([
    "token",
    "enrol",
    "enrol",
    "enrol",
    "token-used",
  ]);
});

test("if the confirmation is lost, the first renewal spends the token", async () => {
  const plant = await startPlant();
  const token = await plant.token("sensor-17");
  const proxy = await startProxy(plant.url);
  const credential = await enrol(proxy.url, { token, save: () => proxy.sessions[0].cut() });
  expect(await renew(plant.url, { credential })).toBe(credential);
  expect((await failure(enrol(plant.url, { token, save }))).code).toBe("invalid-token");
});

test("another holder of the name, renewing, does not spend a token", async () => {
  const plant = await startPlant();
  const credential = await plant.enrol("sensor-17");
  const token = await plant.token("sensor-17");
  await failure(enrol(plant.url, { token, save: () => Promise.reject(new Error("disk full")) }));
  await renew(plant.url, { credential });
  expect((await enrol(plant.url, { token, save })).name).toBe("sensor-17");
});

test("a device that comes back takes over from its own dead connection", async () => {
  const plant = await startPlant();
  const token = await plant.token("sensor-17");
  const { id, key } = readToken(token);
  const stuck = await connect(plant.url, { psk: { identity: id, key }, alpn: "itls-enrol/1" });
  await stuck.receive();
  expect((await enrol(plant.url, { token, save })).name).toBe("sensor-17");
  expect((await stuck.closed).error).toBeDefined();
});

test("a token ends with its time, and with its name's revocation", async () => {
  const plant = await startPlant();
  const [late, revoked] = [
    await plant.token("a", { expiresIn: "1d" }),
    await plant.token("b", { expiresIn: "1y" }),
  ];
  await plant.log.addRevocations([{ domain: "plant.example", name: "b", lastEpoch: plant.now.epoch() }]);
  expect((await failure(enrol(plant.url, { token: revoked, save }))).code).toBe("revoked");
  expect((await failure(plant.token("b"))).code).toBe("revoked");
  await plant.advance(40 * DAY_MS);
  expect((await failure(enrol(plant.url, { token: late, save }))).message).toContain("expired");
  expect((await failure(enrol(plant.url, { token: revoked, save }))).code).toBe("invalid-token");
  expect((await plant.enrol("b")).name).toBe("b");
});

test("a token outlasts a rotation, unless the old secret was compromised", async () => {
  const plant = await startPlant();
  const [first, second] = [await plant.token("a"), await plant.token("b")];
  await plant.rotate();
  expect((await enrol(plant.url, { token: first, save })).authority).toBe(plant.authority.params);
  await plant.rotate({ compromised: true });
  expect((await failure(enrol(plant.url, { token: second, save }))).message).toContain(
    "does not know the token",
  );
});

test("a token is for one name and role, even if the log is edited", async () => {
  const plant = await startPlant();
  const token = await plant.token("sensor-17");
  const [grant] = await plant.events();
  for (const edit of [{ role: "both" }, { generation: 1 }]) {
    const other = await startPlant({ authority: plant.authority });
    await other.log.append([{ ...grant, ...edit }]);
    expect((await failure(enrol(other.url, { token, save }))).code).toBe("authentication-failed");
  }
  expect((await failure(plant.token("itls-authority"))).message).toContain("kept for the authority service");
});

test("a credential of another authority or name than the token's is not saved", async () => {
  const plant = await startPlant();
  const token = await plant.token("sensor-17");
  const impostor = await Authority.create({ domain: "plant.example" });
  for (const wrong of [await impostor.issue("sensor-17"), await plant.authority.issue("sensor-18")]) {
    const service = await listen(
      { port: 0, alpn: "itls-enrol/1", psk: () => ({ key: readToken(token).key }) },
      (connection) => connection.send(`${JSON.stringify({ credential: JSON.parse(wrong.export()) })}\n`),
    );
    const error = await failure(enrol(service.url, { token, save: () => expect.unreachable() }));
    await service.close();
    expect(error.code).toBe("invalid-credential");
  }
});

test("with its log gone, the service issues nothing and tells the device no path", async () => {
  const errors = [];
  const plant = await startPlant({ onError: (error) => errors.push(error) });
  const credential = await plant.enrol("sensor-17");
  rmSync(plant.log.path);
  const error = await failure(renew(plant.url, { credential, force: true }));
  expect([error.message, error.retryable]).toEqual(["The authority service has failed.", true]);
  expect(errors[0].message).toContain(plant.log.path);
});

test("a token survives wrapping, and any mistyped or missing character is named as that", () => {
  const fields = {
    id: "AAECAwQFBgcICQoL",
    key: new Uint8Array(32).fill(7),
    authorityHash: new Uint8Array(32).fill(9),
    name: "0042",
  };
  const token = writeToken(fields);
  expect(readToken(`\ufeff ${token.slice(0, 50)}\r\n${token.slice(50)}\n`)).toEqual(fields);
  for (let at = 6; at < token.length - 1; at++) {
    const mistyped = token.slice(0, at) + (token[at] === "x" ? "y" : "x") + token.slice(at + 1);
    expect(() => readToken(mistyped)).toThrow("mistyped");
    expect(() => readToken(token.slice(0, at))).toThrow("cut short");
  }
  expect(() => readToken(token.replace("itls1", "itls2"))).toThrow("Upgrade");
});

test("a service that cannot start leaves its port free", async () => {
  const port = await closedPort();
  expect(await failure(startPlant({ port, store: {} }))).toMatchObject({ code: "invalid-argument" });
  await startPlant({ port });
});

test("a device that gives up does not wait for the service to close", async () => {
  const token = await (await startPlant()).token("sensor-17");
  const mute = await startManualGateway({ psk: () => ({ key: readToken(token).key }), alpn: "itls-enrol/1" });
  const stop = new AbortController();
  const enrolling = failure(enrol(mute.url, { token, save, signal: stop.signal }));
  const connection = await mute.next();
  await connection.confirmed;
  stop.abort();
  expect(await failure(connection.receive())).toMatchObject({ code: "peer-error" });
  expect(await enrolling).toMatchObject({ code: "aborted" });
});
