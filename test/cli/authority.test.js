import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { readAuthorityFile } from "../../ts/fleet/authority-file.js";
import { FleetLog } from "../../ts/fleet/log.js";
import { writeToken } from "../../ts/keys/token.js";
import { startRedis } from "../fleet/servers.js";
import { failure, itls, itlsJson, plant } from "./operator.js";

const env = { ITLS_PASSPHRASE: "café au lait" };
const SERVER = ["--role", "server"];

test.each([
  "authority",
  "authority create",
  "authority params",
  "authority passphrase",
  "issue",
  "inspect",
  "revoke",
  "replace",
  "rotate",
  "log",
  "log start",
  "log record",
  "log recover",
])("%s has help with examples", async (command) => {
  const { status, stdout } = await itls([...command.split(" "), "--help"]);
  expect([status, stdout]).toEqual([0, expect.stringContaining(`Examples:\n  itls ${command}`)]);
});

describe("authority", () => {
  const create = (path) => ["authority", "create", "--domain", "d", "--out", path];

  test("is encrypted by default, with a log, and is never overwritten", async () => {
    const { file, made, on, log } = await plant({ create: ["--epoch", "12h"], env });
    expect(made).toMatchObject({ encrypted: true, epochSeconds: 43_200 });
    expect([statSync(file).mode & 0o777, log()]).toEqual([0o600, []]);
    expect(await itls(create(file), { env })).toMatchObject(failure(1, /already exists/));
    expect((await itls(on("authority params"))).stdout).toBe(`${made.params}\n`);
    expect(await itlsJson(["inspect", file])).toMatchObject({
      kind: "authority",
      encrypted: true,
      id: made.id,
    });
  });

  test("asks twice at a terminal, echoes nothing, and does not wait without one", async () => {
    const path = (await plant()).at("new.json");
    expect(await itls(create(path))).toMatchObject(failure(2, /no terminal.*ITLS_PASSPHRASE/));
    expect(await itls(create(path), { typed: "one\rtwo\r" })).toMatchObject(failure(1, /differ/));
    expect(await itls(create(path), { typed: "\r" })).toMatchObject(failure(2, /not empty/));
    expect(await itls(create(path), { typed: "on\x03" })).toMatchObject(failure(1, /No passphrase/));
    expect(existsSync(path)).toBe(false);
    const { status, stdout, stderr } = await itls(create(path), { typed: "secrex\x7ft\rsecret\r" });
    expect([status, stdout + stderr]).toEqual([0, expect.not.stringContaining("secre")]);
    expect((await readAuthorityFile(path, { passphrase: "secret" })).domain).toBe("d");
  });

  test("takes and changes a passphrase, from files as Windows saves them", async () => {
    const files = {
      unicode: Buffer.from("\ufeffcafé\r\n", "utf16le"),
      ansi: Buffer.from("café \r\n", "latin1"),
      two: "one\ntwo\n",
    };
    const { on, at, file } = await plant({ files });
    const before = readFileSync(file, "utf8");
    const remove = (...args) => on("authority passphrase", "--unencrypted", ...args);
    await itlsJson(on("authority passphrase", "--new-passphrase-file", at("unicode")));
    expect(await itls(remove(), { env })).toMatchObject(failure(1, /passphrase is wrong/));
    expect(await itls(remove("--passphrase-file", at("two")))).toMatchObject(failure(2, /one line/));
    await itlsJson(remove("--passphrase-file", at("ansi")), { env });
    expect(readFileSync(file, "utf8")).toBe(before);
  });
});

describe("rotate", () => {
  test("keeps the passphrase and the old secret, and is logged", async () => {
    const { on, file, made, log } = await plant({ create: [], env });
    const { id, params, overlapEndsAt } = await itlsJson(on("rotate", "--overlap", "7d"), { env });
    const authority = await readAuthorityFile(file, { passphrase: env.ITLS_PASSPHRASE });
    expect(JSON.parse(readFileSync(file, "utf8"))).toMatchObject({ version: 2, authority: params });
    expect(authority.predecessors).toEqual([
      { params: made.params, overlapEndsAt: new Date(overlapEndsAt), renews: true },
    ]);
    expect(log()).toMatchObject([{ event: "rotate", authority: id, predecessor: made.id, overlapEndsAt }]);
  });

  test("loses no secret when several run at once", async () => {
    const { on, file, made, log } = await plant();
    const runs = await Promise.all([1, 2, 3, 4].map(() => itls(on("rotate", "--json"))));
    const done = runs.filter(({ status }) => status === 0).map(({ stdout }) => JSON.parse(stdout).params);
    const authority = await readAuthorityFile(file);
    const held = [authority, ...authority.predecessors].map(({ params }) => params);
    expect(done.length).toBeGreaterThan(0);
    expect(held.sort()).toEqual([made.params, ...done].sort());
    expect(log()).toHaveLength(done.length);
  });

  test("changes nothing without the log, or after one that was killed", async () => {
    const { on, at, file } = await plant();
    const before = readFileSync(file, "utf8");
    expect(await itls(on("rotate", "--log", at("no/log")))).toMatchObject(failure(1, /is missing/));
    writeFileSync(`${file}.next`, "{");
    expect(await itls(on("rotate"))).toMatchObject(failure(1, /delete .*authority.json.next/));
    expect(readFileSync(file, "utf8")).toBe(before);
  });

  test("drops a secret only when told to", async () => {
    const { on, file } = await plant();
    const renewing = async () => (await readAuthorityFile(file)).predecessors.filter(({ renews }) => renews);
    for (let i = 0; i < 8; i++) await itlsJson(on("rotate"));
    expect(await itls(on("rotate"))).toMatchObject(failure(1, /--drop-oldest/));
    await itlsJson(on("rotate", "--drop-oldest"));
    expect(await renewing()).toHaveLength(8);
    await itlsJson(on("rotate", "--compromised"));
    expect(await renewing()).toEqual([]);
  });
});

describe("revoke", () => {
  test("covers the keys in the log, or for ever a name that it lacks, and stops their issue", async () => {
    const { on, issue, log } = await plant();
    await itlsJson(issue("a", ...SERVER));
    await itlsJson(on("revoke", "a", "elsewhere", "--reason", "stolen", "--force"));
    const [{ lastEpoch }, ...entries] = log();
    expect(
      entries.map(({ revocation, lastGeneration, reason }) => [revocation, lastGeneration, reason]),
    ).toEqual([
      [{ domain: "plant.example", name: "a", lastEpoch }, 0, "stolen"],
      [{ domain: "plant.example", name: "elsewhere" }, "all", "stolen"],
    ]);
    expect(await itls(issue("b", "a", ...SERVER))).toMatchObject(failure(1, /name 2: "a" is revoked/));
    expect(await itlsJson(issue("b", "a", ...SERVER, "--skip-revoked"))).toMatchObject({
      issued: 1,
      revoked: 1,
    });
  });

  test("fails on a name that was never issued, revokes none, and suggests the nearest", async () => {
    const { on, log } = await plant();
    await itlsJson(on("token", "sensor-11", "sensor-17", "sensor-18", "Pump-2"));
    for (const [typed, meant] of [
      ["sensor-71", '"sensor-11" or "sensor-17"'],
      ["pump-2", '"Pump-2"'],
      ["sensor-18 ", '"sensor-18"'],
      ["sensor-19", '"sensor-11" or "sensor-17" or "sensor-18"'],
    ]) {
      expect(await itls(on("revoke", "sensor-17", typed))).toMatchObject(
        failure(1, `--force.*\n.*never issued. Did you mean ${meant}\\?`),
      );
    }
    expect(log().filter(({ event }) => event === "revoke")).toEqual([]);
  });

  test.each([-400, 400])("covers every issued key with a clock that is %i days out", async (days) => {
    const { on, issue, log } = await plant();
    await itlsJson(issue("a", ...SERVER));
    const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + days * 86_400_000);
    onTestFinished(() => clock.mockRestore());
    const { revoked } = await itlsJson(on("revoke", "a"));
    clock.mockRestore();
    expect(revoked[0].lastEpoch).toBeGreaterThanOrEqual(log()[0].lastEpoch);
    expect(await itls(issue("a", ...SERVER))).toMatchObject(failure(1, /is revoked/));
  });

  test("widens to cover a renewal that slips in", async () => {
    const { on, issue, log } = await plant();
    await itlsJson(issue("a", ...SERVER));
    const renewal = { ...log()[0], event: "renew", lastEpoch: log()[0].lastEpoch + 5 };
    const { append } = FleetLog.prototype;
    const spy = vi.spyOn(FleetLog.prototype, "append").mockImplementationOnce(function (events) {
      return append.call(this, [renewal, ...events]);
    });
    onTestFinished(() => spy.mockRestore());
    await itlsJson(on("revoke", "a"));
    expect(log().at(-1).revocation.lastEpoch).toBe(renewal.lastEpoch);
  });

  test("reaches a store, or says that only the log has it", async () => {
    const { on, log } = await plant();
    const redis = await startRedis();
    const store = redis.store();
    await itlsJson(on("revoke", "a", "--force", "--store", redis.url));
    expect((await store.readRevocations()).revocations).toMatchObject([
      { domain: "plant.example", name: "a" },
    ]);
    await redis.kill();
    expect(await itls(on("revoke", "b", "--force", "--store", redis.url))).toMatchObject(
      failure(1, /but the store does not/),
    );
    expect(log().map(({ revocation }) => revocation.name)).toEqual(["a", "b"]);
  });

  test("takes a last day, a last epoch or no end, with no passphrase", async () => {
    const { on } = await plant({ create: ["--epoch", "1h"], env });
    const revoked = async (...args) => (await itlsJson(on("revoke", "a", "--force", ...args))).revoked[0];
    expect(await revoked("--through", "2099-12-31")).toMatchObject({ until: "2100-01-01T00:00:00.000Z" });
    expect(await revoked("--through", "2000000")).toMatchObject({ lastEpoch: 2_000_000 });
    expect(await revoked("--forever")).toMatchObject({ lastEpoch: null });
    for (const day of ["01/02/2099", "2099-02-30"]) {
      expect(await itls(on("revoke", "a", "--through", day))).toMatchObject(failure(2, /must be a date/));
    }
    expect(await itls(on("revoke", "a", "--through", "2027"))).toMatchObject(failure(2, /is in the past/));
  });

  test("lets a name return after a rotation", async () => {
    const { on, issue, log } = await plant();
    await itlsJson(on("rotate"));
    await itlsJson(on("revoke", "gateway", "--force", "--until-rotation"));
    expect(new Set(log().flatMap(({ revocation }) => revocation?.authority ?? [])).size).toBe(2);
    expect(await itls(issue("gateway", ...SERVER))).toMatchObject(failure(1, /is revoked/));
    await itlsJson(on("rotate", "--overlap", "0"));
    expect(await itlsJson(issue("gateway", ...SERVER))).toMatchObject({ issued: 1 });
  });
});

describe("inspect", () => {
  test("describes each kind of file, and shows no secret", async () => {
    const key = crypto.getRandomValues(new Uint8Array(32));
    const token = writeToken({ id: "A".repeat(16), key, authorityHash: new Uint8Array(32), name: "new" });
    const { at, on, issue, file, made } = await plant({ files: { token: `\ufeff${token}\r\n` } });
    await itlsJson(on("rotate"));
    await itlsJson(issue("a", "b", ...SERVER));
    const cases = [
      [
        [at("keys/a.json")],
        { kind: "credential", name: "a", expired: false, keys: [{ role: "server", count: 2 }] },
      ],
      [[file], { kind: "authority", encrypted: false, predecessors: [{ params: made.params }] }],
      [[made.log], { kind: "log", counts: { rotate: 1, issue: 2 }, entries: [{ event: "rotate" }] }],
      [[made.log, "--name", "b"], { entries: [{ event: "issue", name: "b" }] }],
      [[at("token")], { kind: "token", name: "new" }],
      [[token], { kind: "token", name: "new" }],
    ];
    const stored = readFileSync(file, "utf8") + readFileSync(at("keys/a.json"), "utf8");
    const secrets = [...stored.matchAll(/"(?:secret|server)": "(.*)"/g)].map(([, secret]) => secret);
    secrets.push(token.slice(22, 60), Buffer.from(key).toString("hex"));
    for (const [args, facts] of cases) {
      const json = await itlsJson(["inspect", ...args]);
      expect(json).toMatchObject(facts);
      const shown = JSON.stringify(json) + (await itls(["inspect", ...args])).stdout;
      expect(secrets.filter((secret) => shown.includes(secret))).toEqual([]);
    }
  });

  test("reads a credential as editors and shells save it, and refuses what is none", async () => {
    const { at, issue } = await plant();
    const [{ file }] = (await itlsJson(issue("Küche", ...SERVER))).credentials;
    const text = readFileSync(file, "utf8");
    const { stdout } = await itls(["inspect", file]);
    for (const input of [
      `\ufeff${text.replaceAll("\n", "\r\n")}`,
      Buffer.from(`\ufeff${text}`, "utf16le"),
      Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
      JSON.stringify(JSON.parse(text), undefined, "\t").normalize("NFD"),
    ]) {
      expect(await itls(["inspect", "-"], { input })).toMatchObject({ status: 0, stdout });
    }
    expect(await itls(["inspect", "-"], { input: text.slice(0, -9) })).toMatchObject(failure(1, /cut short/));
    expect(await itls(["inspect", "-"], { input: "name\n" })).toMatchObject(
      failure(1, /is not a credential/),
    );
    expect(await itls(["inspect", at("keys")])).toMatchObject(failure(1, /it is a folder/));
  });
});
