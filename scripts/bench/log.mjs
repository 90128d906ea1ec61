// How the readers of the authority's log grow with it, beside parsing its lines and no more. Each is a new process.
import { execFileSync, spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { FleetLog } from "../../dist/fleet.js";
import { withScratch } from "../lib/files.mjs";
import { root } from "../lib/paths.mjs";
import { ScriptError } from "../lib/report.mjs";
import { printTable, takeTurns } from "./report.mjs";

const SIZES = [100_000, 300_000, 1_000_000];
const REVOKED_SHARE = 0.15;
const BATCH_SIZE = 10_000;
const CLI = join(root, "dist/cli.js");
const FLEET = JSON.stringify(pathToFileURL(join(root, "dist/fleet.js")));
const REPORT_USAGE = `data:text/javascript,${encodeURIComponent(
  'import { writeSync } from "node:fs"; process.on("exit", () => writeSync(3, JSON.stringify(process.resourceUsage())));',
)}`;

const program = (source) => ["--input-type=module", "--eval", source];
const READERS = {
  "readline and JSON.parse": program(`
    import { open } from "node:fs/promises";
    for await (const line of (await open("a.json.log")).readLines()) JSON.parse(line);`),
  "readRevocations, every page": program(`
    import { FleetLog } from ${FLEET};
    const log = new FleetLog("a.json.log");
    for (let page = { more: true }; page.more; ) page = await log.readRevocations(page.cursor);`),
  "the service's start": program(`
    import { AuthorityService, FleetLog, readAuthorityFile } from ${FLEET};
    const authority = await readAuthorityFile("a.json");
    await (await AuthorityService.start({ authority, log: new FleetLog("a.json.log"), port: 0 })).close();`),
  "itls revoke": [CLI, "revoke", "--authority", "a.json", "meter-1"],
};

/** Each device has a token, an enrolment, its confirmation and a renewal. The revocations come last. */
function entryAt(index, size, { domain, id: authority, epoch }) {
  const revoked = index - size * (1 - REVOKED_SHARE);
  if (revoked >= 0) {
    return { event: "revoke", revocation: { domain, name: `meter-${revoked}`, lastEpoch: epoch + 12 } };
  }
  const device = Math.floor(index / 4);
  const token = String(device).padStart(16, "A");
  const grant = { domain, name: `meter-${device}`, role: "client", authority };
  const issued = { ...grant, firstEpoch: epoch, lastEpoch: epoch + 12, remoteAddress: "192.0.2.17" };
  return [
    { event: "token", ...grant, token, expiresAt: new Date().toISOString() },
    { event: "enrol", ...issued, token },
    { event: "token-used", token },
    { event: "renew", ...issued },
  ][index % 4];
}

/** CPU time, which other work on the machine changes far less than it does the time that passes. */
function timeProcess(cwd, args) {
  const { output, status, stderr } = spawnSync(process.execPath, ["--import", REPORT_USAGE, ...args], {
    cwd,
    stdio: ["ignore", "ignore", "pipe", "pipe"],
  });
  if (status !== 0) throw new ScriptError(`a reader of the log failed: ${stderr}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(output[3]);
  return { seconds: (userCPUTime + systemCPUTime) / 1e6, megabytes: maxRSS / 1024 };
}

async function measure(cwd, size) {
  const create = "authority create --domain plant.example --unencrypted --out a.json --json";
  const authority = JSON.parse(execFileSync(process.execPath, [CLI, ...create.split(" ")], { cwd }));
  const log = new FleetLog(join(cwd, "a.json.log"));
  for (let at = 0; at < size; at += BATCH_SIZE) {
    await log.append(Array.from({ length: BATCH_SIZE }, (_, i) => entryAt(at + i, size, authority)));
  }
  await log.close();
  const contenders = Object.entries(READERS).map(([name, args]) => [name, () => timeProcess(cwd, args)]);
  const results = Object.entries(await takeTurns(Object.fromEntries(contenders), { rounds: 3 }));
  const [[, plain]] = results;
  const cellOf = ({ seconds, megabytes }) =>
    `${seconds.toFixed(1)} s (${(seconds / plain.seconds).toFixed(1)}×), ${Math.round(megabytes)} MiB`;
  return {
    entries: size.toLocaleString("en"),
    file: `${Math.round(statSync(log.path).size / 2 ** 20)} MiB`,
    ...Object.fromEntries(results.map(([name, result]) => [name, cellOf(result)])),
  };
}

export async function run() {
  const rows = [];
  for (const size of SIZES) {
    await withScratch(join(root, "build"), async (cwd) => rows.push(await measure(cwd, size)));
  }
  printTable(rows);
}
