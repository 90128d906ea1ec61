import { copyFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { FleetLog } from "../../ts/fleet/log.js";
import { LogFile } from "../../ts/fleet/log-file.js";
import { Authority, ItlsCredential } from "../../ts/index.js";
import { startProcess } from "../support/processes.js";
import { failure, itls, itlsJson, plant } from "./operator.js";

const HOUR_MS = 3_600_000;
const HOURLY = ["--unencrypted", "--epoch", "1h"];
const statuses = ({ credentials }) => credentials.map(({ status }) => status);
const setClock = (timeMs) => vi.spyOn(Date, "now").mockReturnValue(timeMs);

afterEach(() => vi.restoreAllMocks());

test("writes what the library would, for its owner only, and logs it", async () => {
  const { issue, at, file, keys, log, made } = await plant();
  const now = Date.now();
  setClock(now);
  const { credentials } = await itlsJson(issue("sensor-17", "../=x", "--role", "both", "--valid-for", "1s"));
  const authority = await Authority.import(readFileSync(file));
  for (const { name, file } of credentials) {
    const expected = await authority.issue(name, { role: "both", validFor: 1, now: () => now });
    expect(readFileSync(file, "utf8")).toBe(expected.export());
    expect(statSync(file).mode & 0o777).toBe(0o600);
  }
  expect(keys()).toEqual(["sensor-17.json", expect.stringMatching(/^x~/)]);
  expect(statSync(at("keys")).mode & 0o777).toBe(0o700);
  expect(log()).toMatchObject(
    ["sensor-17", "../=x"].map((name) => ({
      event: "issue",
      name,
      role: "both",
      validFor: 1,
      authority: made.id,
    })),
  );
});

test("writes nothing for a bad list, bad arguments or a dry run", async () => {
  const { issue, at, keys, log } = await plant({ files: { list: "a\nb\nA\n" } });
  expect(await itls(issue("--from", at("list")))).toMatchObject(
    failure(1, /line 3: "A" differs only in case/),
  );
  expect(await itls(issue("--from", at("none")))).toMatchObject(failure(1, /Cannot read the list/));
  expect(await itls(issue("a", "itls-authority"))).toMatchObject(failure(1, /name 2: .* is reserved/));
  expect(await itls(issue("a", "a"))).toMatchObject(failure(2, /duplicate/));
  expect(await itls(issue())).toMatchObject(failure(2, /either names or --from/));
  expect(await itls(issue("a", "--from", at("list")))).toMatchObject(failure(2, /either names or --from/));
  expect(await itls(issue("a", "--valid-for", "90"))).toMatchObject(failure(2, /with a unit/));
  const dry = await itlsJson(issue("--from", "-", "--dry-run"), { input: "name\n007\n" });
  expect(dry.credentials).toMatchObject([{ name: "007", file: at("keys/007.json") }]);
  expect([keys(), log()]).toEqual([undefined, []]);
});

test("keeps its own file, replaces a differing one on request, and never a foreign one", async () => {
  const { issue, at, log } = await plant();
  const server = (...args) => issue("--role", "server", ...args);
  await itlsJson(server("a"));
  expect(statuses(await itlsJson(server("a", "b")))).toEqual(["kept", "issued"]);
  expect(await itls(issue("new", "a"))).toMatchObject(failure(1, /name 2: .*a.json has other.*--overwrite/));
  expect(statuses(await itlsJson(server("a", "--valid-for", "90d", "--overwrite")))).toEqual(["replaced"]);
  expect(log().map(({ name }) => name)).toEqual(["a", "b", "a"]);

  copyFileSync(at("keys/a.json"), at("keys/c.json"));
  writeFileSync(at("keys/d.json"), "{}");
  expect(await itls(server("B", "c", "d", "--overwrite"))).toMatchObject(
    failure(1, /b.json differs only in case.*c.json is the credential of "a".*d.json is damaged/s),
  );
  expect(readFileSync(at("keys/d.json"), "utf8")).toBe("{}");
});

test("writes no credential that the log could not take", async () => {
  const { issue, keys } = await plant();
  vi.spyOn(LogFile.prototype, "append").mockRejectedValue(new Error("the disk is full"));
  expect(await itls(issue("a"))).toMatchObject(failure(1, /log .* cannot be written: the disk is full/));
  expect(keys()).not.toContain("a.json");
});

test("leaves out a name that is revoked while it runs", async () => {
  const { issue, keys } = await plant();
  const { append } = FleetLog.prototype;
  vi.spyOn(FleetLog.prototype, "append").mockImplementationOnce(function (events) {
    return append.call(this, [
      { event: "revoke", revocation: { domain: "plant.example", name: "b" } },
      ...events,
    ]);
  });
  const result = await itlsJson(issue("a", "b", "--role", "server", "--skip-revoked"));
  expect([statuses(result), keys()]).toEqual([["issued", "revoked"], ["a.json"]]);
});

test("resumes in a later epoch, but keeps nothing that has expired", async () => {
  const { issue, at } = await plant({ create: HOURLY, files: { "keys/other": "" } });
  const command = issue("a", "b", "--valid-for", "2h");
  const start = Date.now();
  const interruptedAt = (timeMs) =>
    writeFileSync(
      at("keys/.itls-unfinished"),
      JSON.stringify({ format: "itls-unfinished", version: 1, started: [timeMs] }),
    );
  setClock(start);
  await itlsJson(issue("a", "--valid-for", "2h"));
  interruptedAt(start);
  setClock(start + 3 * HOUR_MS);
  expect(await itls(command)).toMatchObject(failure(1, /--overwrite/));
  setClock(start + HOUR_MS);
  expect(statuses(await itlsJson(command))).toEqual(["kept", "issued"]);
  // Now that the run is over, the same command asks for more than the first file has.
  expect(await itls(command)).toMatchObject(failure(1, /a.json has other epochs/));
});

test("as a process with threads, goes on after SIGINT and SIGKILL", async () => {
  const names = Array.from({ length: 120 }, (_, i) => `sensor-${1000 + i}`);
  const { issue, at, keys, log } = await plant({ files: { list: names.join("\r\n") } });
  const command = issue("--from", at("list"), "--valid-for", "120d", "--threads", "2");
  const written = () => (keys() ?? []).filter((file) => file.endsWith(".json"));
  let pid;
  for (const signal of ["SIGINT", "SIGKILL"]) {
    const before = written().length;
    const { child, stop } = startProcess(process.execPath, [join(root, "dist/cli.js"), ...command]);
    await vi.waitUntil(() => written().length > before, { timeout: 60_000, interval: 5 });
    expect((await stop(signal)).status).toBe(signal);
    if (signal === "SIGINT") expect(keys()).toEqual([".itls-unfinished", ...written()]);
    pid = child.pid;
  }
  writeFileSync(at(`keys/.itls-${pid}-${crypto.randomUUID()}.tmp`), "half a credential");
  const kept = written().length;
  expect(log().map(({ name }) => `${name}.json`)).toEqual(expect.arrayContaining(written()));
  expect(await itlsJson(command)).toMatchObject({ kept, issued: names.length - kept });
  expect(keys()).toEqual(names.map((name) => `${name}.json`));
  expect((await ItlsCredential.import(readFileSync(at("keys/sensor-1119.json")))).name).toBe("sensor-1119");
}, 120_000);
