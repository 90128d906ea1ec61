// A log that has lost entries never lets a revoked key in, and never has it renewed.
import {
  appendFileSync,
  copyFileSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import {
  createTokens,
  readAuthorityFile,
  recordCredentials,
  writeAuthorityFile,
} from "../../ts/fleet/index.js";
import * as files from "../../ts/fleet/secret-file.js";
import { Authority, enrol, ItlsError, renew } from "../../ts/node.js";
import { itls, itlsJson, plant, failure as refusal } from "../cli/operator.js";
import { scratchFolder } from "../scripts/scratch.js";
import { failure } from "../support/fixtures.js";
import { startPlant } from "./plant.js";
import { openLog, openSite, PATIENT, startService, visit } from "./site.js";

vi.setConfig({ testTimeout: 60_000 });

const MARKS = [".authority.json.log.mark", ".authority.json.mark"];
const forceRenewal = ({ url }, credential) => renew(url, { credential, force: true });

/** `older` is the log from just before "sensor-18" was revoked. */
async function siteWithTheft() {
  const site = await openSite();
  const older = readFileSync(site.path, "utf8");
  await itlsJson(site.on("revoke", "sensor-18"));
  return { ...site, older, whole: readFileSync(site.path, "utf8") };
}

function replaceWith(path, text) {
  writeFileSync(`${path}.new`, text);
  renameSync(`${path}.new`, path);
}

describe.each([
  ["moved aside", "is missing", ({ path }) => renameSync(path, `${path}.1`)],
  ["rotated", "is empty", ({ path }) => replaceWith(path, "")],
  ["emptied in place", "is empty", ({ path }) => writeFileSync(path, "")],
  ["cut within its last entry", "cut short", ({ path, whole }) => writeFileSync(path, whole.slice(0, -20))],
  ["replaced by an older copy", "older copy", ({ path, older }) => replaceWith(path, older)],
  [
    "replaced by an older copy that has grown",
    "replaced",
    ({ path, older }) => writeFileSync(path, older + older),
  ],
  [
    "replaced by another authority's",
    "hide a revocation",
    async ({ path }) => copyFileSync((await plant()).made.log, path),
  ],
])("a log that is %s", (_, words, damage) => {
  test("readmits and renews nothing, while running or after a restart, until it is put back", async () => {
    const site = await siteWithTheft();
    const { good, stolen, on, issue } = site;
    const [gateway, service] = [await site.gateway(), await site.service()];
    await damage(site);

    await expect.poll(() => site.warnings, PATIENT).toEqual(Array(2).fill(expect.stringContaining(words)));
    expect([await visit(gateway.url, stolen), await visit(gateway.url, good)]).toEqual([
      "revoked",
      "admitted",
    ]);
    expect((await failure(forceRenewal(service, stolen))).code).toBe("peer-error");

    const restarted = await site.gateway();
    expect(await visit(restarted.url, stolen)).not.toBe("admitted");
    expect((await failure(site.service())).message).toContain(words);
    expect((await failure(openLog(site.path).append([]))).message).toContain(words);
    for (const command of [
      issue("sensor-18", "--overwrite"),
      on("token", "a"),
      on("revoke", "gateway"),
      on("rotate"),
    ]) {
      expect(await itls(command)).toMatchObject(refusal(1, `${words}.*itls log recover`));
    }
    expect(await itls(on("log start"))).toMatchObject(refusal(1, "has had a log"));

    writeFileSync(site.path, site.whole);
    await expect.poll(() => visit(restarted.url, good), PATIENT).toBe("admitted");
    expect(await visit(restarted.url, stolen)).toBe("revoked");
    expect((await failure(forceRenewal(service, stolen))).code).toBe("revoked");
  });
});

test("a command refuses an older copy, an empty file or no file at another path", async () => {
  const { at, on, older } = await siteWithTheft();
  writeFileSync(at("older"), older);
  writeFileSync(at("empty"), "");
  for (const name of ["older", "empty", "none"]) {
    expect(await itls(on("token", "sensor-18", "--log", at(name)))).toMatchObject(
      refusal(1, "hide a revocation"),
    );
  }
  expect(readdirSync(at())).not.toContain("none");
});

test("with no mark left, an empty, missing or foreign log is still refused", async () => {
  const site = await siteWithTheft();
  const foreign = readFileSync((await plant()).made.log);
  for (const [text, words] of [
    ["", "is empty"],
    [undefined, "no such file"],
    [foreign, "is not that of the authority"],
  ]) {
    for (const name of [...MARKS, "authority.json.log"]) rmSync(site.at(name), { force: true });
    if (text !== undefined) writeFileSync(site.path, text);
    expect(await itls(site.on("token", "sensor-18"))).toMatchObject(refusal(1, words));
    expect(await visit((await site.gateway()).url, site.stolen)).not.toBe("admitted");
  }
  expect(site.warnings.at(-1)).toContain("belongs to another authority");
  expect((await failure(site.service())).message).toContain("is not that of the authority");
});

test("a running process notices a folder that is restored with its marks, and so does the next", async () => {
  const site = await openSite();
  const backup = [...MARKS, "authority.json.log"].map((name) => [site.at(name), readFileSync(site.at(name))]);
  await itlsJson(site.on("revoke", "sensor-18"));
  await site.gateway();
  for (const [path, bytes] of backup) writeFileSync(path, bytes);
  await expect.poll(() => site.warnings, PATIENT).toHaveLength(1);
  expect((await failure(site.service())).message).toContain("older copy");
});

describe("a gateway with a copy of the log", () => {
  test("refuses an older one after a restart, and while it runs still learns from one", async () => {
    const site = await siteWithTheft();
    const copy = join(scratchFolder({ copy: site.whole }), "copy");
    const running = await site.gateway(copy);
    replaceWith(copy, site.older);
    expect(await visit((await site.gateway(copy)).url, site.stolen)).not.toBe("admitted");

    appendFileSync(copy, site.whole.slice(site.older.length).replace("sensor-18", "sensor-17"));
    await expect.poll(() => visit(running.url, site.good), PATIENT).toBe("revoked");
    expect(await visit(running.url, site.stolen)).toBe("revoked");
  });

  test("keeps its mark in its state folder if it may not write beside the copy", async () => {
    const site = await siteWithTheft();
    const [folder, state] = [scratchFolder({ copy: site.whole }), scratchFolder()];
    // File modes do not bind root, so the refusal is made here.
    const { writeWholeFile } = files;
    const denied = new ItlsError("file-failed", "Read-only.", { cause: { code: "EROFS" } });
    vi.spyOn(files, "writeWholeFile").mockImplementation((path, ...rest) =>
      path.startsWith(folder) ? Promise.reject(denied) : writeWholeFile(path, ...rest),
    );
    vi.stubEnv("STATE_DIRECTORY", state);
    onTestFinished(() => vi.restoreAllMocks().unstubAllEnvs());

    await openLog(join(folder, "copy")).readRevocations();
    writeFileSync(join(folder, "copy"), site.older);
    expect((await failure(openLog(join(folder, "copy")).readRevocations())).message).toContain(state);
  });
});

describe("itls log recover", () => {
  test("leaves a whole log alone", async () => {
    const { on, log } = await plant();
    expect([(await itlsJson(on("log recover"))).recovered, log()]).toEqual([false, []]);
  });

  test.each([
    ["an older copy", ({ path }, older) => writeFileSync(path, older)],
    ["no log at all", ({ path }) => rmSync(path)],
  ])("goes on with %s, and a running service writes back what was lost", async (_, damage) => {
    const site = await openSite();
    const { on, good, stolen } = site;
    const [gateway, service] = [await site.gateway(), await site.service()];
    const [{ token }] = (await itlsJson(on("token", "newcomer", "--valid-for", "1d"))).tokens;
    const older = readFileSync(site.path);
    await itlsJson(on("replace", "sensor-18", "--out", site.at("keys")));
    const newcomer = await enrol(service.url, { token, save() {} });
    await forceRenewal(service, newcomer);
    damage(site, older);
    expect((await itlsJson(on("log recover"))).recovered).toBe(true);
    await forceRenewal(service, good);

    const restarted = await site.service();
    expect((await failure(forceRenewal(restarted, stolen))).code).toBe("revoked");
    expect((await forceRenewal(restarted, await site.key("sensor-18"))).generation).toBe(1);
    expect((await forceRenewal(restarted, newcomer)).name).toBe("newcomer");
    expect((await failure(enrol(restarted.url, { token, save() {} }))).code).toMatch(
      /invalid-token|unknown-psk/,
    );
    expect(await visit((await site.gateway()).url, stolen)).toBe("revoked");
    await itlsJson(on("revoke", "sensor-17"));
    await expect.poll(() => visit(gateway.url, good), PATIENT).toBe("revoked");
  });

  test("makes later revocations unending, since a renewal may have been lost", async () => {
    const { on, path, older } = await siteWithTheft();
    writeFileSync(path, older);
    expect((await itls(on("log recover"))).stdout).toMatch(/logged after .* is lost.*revoke again/s);
    expect((await itlsJson(on("revoke", "sensor-18"))).revoked).toMatchObject([{ lastEpoch: null }]);
  });
});

test("an authority that a program made gets its log only on request", async () => {
  const file = join(scratchFolder(), "authority.json");
  await writeAuthorityFile(file, await Authority.create({ domain: "plant.example" }), { passphrase: null });
  const token = ["token", "--authority", file, "a"];
  expect(await itls(token)).toMatchObject(refusal(1, "no such file.*itls log start"));
  await itlsJson(["log", "start", "--authority", file]);
  expect((await itls(token)).status).toBe(0);
});

test("a rotation that a program made keeps the log, and a deleted authority leaves nothing in the way", async () => {
  const { on, file, made } = await plant();
  await writeAuthorityFile(file, await (await readAuthorityFile(file)).rotate(), {
    passphrase: null,
    overwrite: true,
  });
  expect(await itls(on("revoke", "a", "--force"))).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("now belongs"),
  });
  rmSync(file);
  rmSync(made.log);
  await itlsJson(["authority", "create", "--domain", "plant.example", "--out", file, "--unencrypted"]);
  expect((await itls(on("token", "a"))).status).toBe(0);
});

test("two authorities can share a log that one was created on, but no third", async () => {
  const { at, on, made } = await plant();
  const office = [
    "--log",
    made.log,
    "--domain",
    "office.example",
    "--out",
    at("office.json"),
    "--unencrypted",
  ];
  await itlsJson(["authority", "create", ...office]);
  await itlsJson(["token", "--authority", at("office.json"), "--log", made.log, "ann"]);
  await itlsJson(on("token", "a"));
  const third = await Authority.create({ domain: "plant.example" });
  expect((await failure(createTokens(third, openLog(made.log), ["a"]))).message).toContain("is not that of");
});

describe("a credential made elsewhere", () => {
  test("is renewed only once it is recorded, in its own generation", async () => {
    const { authority, log, url } = await startPlant({ onError() {} });
    for (const generation of [0, 3]) {
      const credential = await authority.issue("a", { validFor: "1d", generation });
      expect(await failure(renew(url, { credential }))).toMatchObject({
        code: "access-denied",
        retryable: true,
        message: expect.stringContaining("itls log record"),
      });
      await recordCredentials(authority, log, [credential], { validFor: "1d" });
      expect((await renew(url, { credential, force: true })).generation).toBe(generation);
    }
    const foreign = await (await Authority.create({ domain: "plant.example" })).issue("a", {
      validFor: "1d",
    });
    expect((await failure(recordCredentials(authority, log, [foreign]))).message).toContain(
      "another authority",
    );
  });

  test("is recorded from its file or by name, and a revocation then covers its keys", async () => {
    const { at, on, file, made } = await plant({ files: { "list.csv": "Name;Site\r\nc;1\r\n" } });
    const authority = await readAuthorityFile(file);
    const [a, b] = [
      await authority.issue("a", { validFor: "600d" }),
      await authority.issue("b", { validFor: "1d" }),
    ];
    writeFileSync(at("a.json"), a.export());
    await itlsJson(on("rotate"));
    expect(await itls(on("log record"))).toMatchObject(refusal(2, "Give either"));
    await itlsJson(on("log record", at("a.json")));
    await itlsJson(on("log record", "--name", "b", "--valid-for", "1d"));
    await itlsJson(on("log record", "--from", at("list.csv")));
    const service = await startService(await readAuthorityFile(file), openLog(made.log));
    expect(await renew(service.url, { credential: b })).not.toBe(b);

    const { revoked } = await itlsJson(on("revoke", "a", "b", "c"));
    expect(revoked.map(({ until }) => until)).toEqual([a.expiresAt.toISOString(), null, null]);
    await itlsJson(on("log record", "--name", "b"));
    expect((await failure(renew(service.url, { credential: b }))).code).toBe("revoked");
  });
});
