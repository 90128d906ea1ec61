// What version 0.1.0 wrote opens whole, and a process of that version does not fail open on what is written now.
// The fixtures are that version's own files. The package itself is not part of the repository.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { readAuthorityFile } from "../../ts/fleet/index.js";
import { enrol, renew } from "../../ts/node.js";
import { itls, itlsJson, failure as refusal } from "../cli/operator.js";
import { scratchFolder } from "../scripts/scratch.js";
import { dial, failure, startGateway } from "../support/fixtures.js";
import { unpackReleased } from "../support/released.js";
import { startRedis } from "./servers.js";
import { openShell } from "./shell.js";
import { openLog, openSite, PATIENT, startService, visit } from "./site.js";

vi.setConfig({ testTimeout: 60_000 });

const fixture = (name) => readFileSync(new URL(`fixtures/${name}`, import.meta.url), "utf8");
const LOG = fixture("log-0.1.0.jsonl");
const TOKEN =
  "itls1.YfGrgsD4dkbez6mH3rvlbyTbl5wluffjgW-cWDNCeMJiBIP40XykmFj-fX8NpJd0YOHo42Lx-9dm7tGrs3Pe_EabHiIbS1M5NakgFHNlbnNvci0xOfw3";

async function releasedFolder(text) {
  const folder = scratchFolder({
    "authority.json": fixture("authority-0.1.0.json"),
    "authority.json.log": text,
  });
  const file = join(folder, "authority.json");
  const on = (command, ...args) => [...command.split(" "), "--authority", file, ...args];
  return { folder, on, path: `${file}.log`, authority: await readAuthorityFile(file) };
}

test("its log opens unchanged, with its revocations, credentials and tokens", async () => {
  const { authority, path, on, folder } = await releasedFolder(LOG);
  const [good, stolen] = [await authority.issue("sensor-17"), await authority.issue("sensor-18")];
  const credential = await authority.issue("gateway", { role: "both" });
  const gateway = await startGateway({ credential, revocations: openLog(path) });
  const { url } = await startService(authority, openLog(path));
  expect(readFileSync(path, "utf8")).toBe(LOG);
  expect([await visit(gateway.url, good), await visit(gateway.url, stolen)]).toEqual(["admitted", "revoked"]);
  expect(await renew(url, { credential: good, force: true })).not.toBe(good);
  expect((await failure(renew(url, { credential: stolen }))).code).toBe("revoked");
  expect((await enrol(url, { token: TOKEN, save() {} })).name).toBe("sensor-19");
  expect((await itlsJson(on("replace", "sensor-18", "--out", folder))).generation).toBe(1);
});

test("its log is guarded from the first time that it is read", async () => {
  const { path, on } = await releasedFolder(LOG);
  await openLog(path).readRevocations();
  writeFileSync(path, "");
  expect(await itls(on("token", "sensor-18"))).toMatchObject(refusal(1, "is empty"));
});

describe.each([
  ["an empty log", "", []],
  ["a log of revocations alone", `${LOG.trim().split("\n").at(-1)}\n`, ["sensor-18"]],
])("%s", (_, text, revoked) => {
  test.each([
    ["any command", ({ on }) => itlsJson(on("token", "a"))],
    ["itls log start", ({ on }) => itlsJson(on("log start"))],
    ["the service", ({ authority, path }) => startService(authority, openLog(path))],
  ])("is bound to its authority by %s, once", async (_, migrate) => {
    const released = await releasedFolder(text);
    const { path, on } = released;
    await migrate(released);
    expect(readFileSync(path, "utf8").slice(text.length)).toContain('"start","authority":"0da4977460e1e8e3"');
    expect((await openLog(path).readRevocations()).revocations.map(({ name }) => name)).toEqual(revoked);
    writeFileSync(path, text);
    expect(await itls(on("token", "b"))).toMatchObject(refusal(1, "hide a revocation"));
  });
});

test.for(["log", "Redis"])(
  "its gateway follows today's %s, and refuses a generation",
  async (source, { skip }) => {
    const shell = openShell();
    unpackReleased(shell.folder, skip);
    const { at, on, key, path, good, stolen } = await openSite();
    const store = source === "Redis" ? ["--store", (await startRedis()).url] : [];
    const follow = source === "Redis" ? store.join(" ") : `--revocations "${path}"`;
    const { urls } = await shell.start(
      `node package/dist/cli.js serve --json --port 0 --credential "${at("keys/gateway.json")}" ${follow}`,
    );
    const visitInClear = (credential) => visit(urls[0], credential, { hideName: false });
    expect(await visitInClear(stolen)).toBe("admitted");
    expect(await failure(dial(urls[0], { credential: good }))).toMatchObject({
      code: "not-itls",
      message: expect.stringContaining("too old for hidden names"),
    });

    await itlsJson(on("replace", "sensor-18", "--out", at("keys"), ...store));
    await expect.poll(() => visitInClear(stolen), PATIENT).toBe("revoked");
    const refused = await visitInClear(await key("sensor-18"));
    expect([refused, await visitInClear(good)]).toEqual(["protocol-error", "admitted"]);
    await itlsJson(on("replace", "sensor-18", "--out", at("keys"), ...store));
    await itlsJson(on("revoke", "sensor-17", "--forever", ...store));
    await expect.poll(() => visitInClear(good), PATIENT).toBe("revoked");

    const { stderr } = await shell.run(`node package/dist/cli.js inspect "${at("keys/sensor-18.json")}"`);
    expect(stderr).toContain("Upgrade itls");
  },
);
