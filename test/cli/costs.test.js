import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, describe, expect, test, vi } from "vitest";
import { runProgram } from "../../ts/cli/program.js";
import { advise, checkCosts, LINK_PRESETS } from "../../ts/lab/index.js";
import { CHACHA, GCM, knownCosts, workClock } from "../lab/known-costs.js";

const scratch = mkdtempSync(join(tmpdir(), "itls-costs-"));
afterAll(() => rmSync(scratch, { recursive: true }));
afterEach(() => vi.restoreAllMocks());

const costs = await knownCosts({
  handshakes: ["tls-psk", "tls-psk-dhe", "itls-resumed"],
  suites: [GCM, CHACHA],
});

function saved(name, contents) {
  writeFileSync(join(scratch, name), contents);
  return ["--costs", join(scratch, name)];
}

const KNOWN = saved("known.json", JSON.stringify(costs));
const QUICK = `--handshake tls-psk --suite ${CHACHA} --runs 1`;

async function itls(line, more = []) {
  vi.spyOn(performance, "now").mockImplementation(workClock());
  const output = { stdout: [], stderr: [] };
  const [stdout, stderr] = Object.values(output).map((texts) => ({ write: (text) => texts.push(text) }));
  const status = await runProgram([...line.split(" "), ...more], "1.2.3", { stdout, stderr });
  return { status, stdout: output.stdout.join(""), stderr: output.stderr.join("") };
}

describe("itls cost", () => {
  test("prints each side's split, the cipher's line and the break-even", async () => {
    const { status, stdout } = await itls(`cost ${QUICK} --each-suite`);
    expect(status).toBe(0);
    expect(
      stdout.match(/^handshake +overhead +authentication +forward secrecy +rest +total$/gm),
    ).toHaveLength(2);
    expect(stdout).toMatch(/^CHACHA20 +TLS +22( +[\d.]+){6}$/m);
    expect(stdout).toMatch(/Bytes of a connection.*\n.*CHACHA20\ntls-psk +438$/m);
    expect(stdout).toMatch(/Break-even.*\n.*CHACHA20\ntls-psk +\d+ \/ \d+$/m);
  });

  test("measures datagrams and one-pass messages when asked for those alone", async () => {
    const { stdout } = await itls(
      "cost --handshake dtls-psk,tls-psk,one-pass --delivery datagrams,one-way --runs 1",
    );
    expect(stdout.match(/^(d?tls-psk|one-pass) /gm)).toEqual([
      ...Array(3).fill("dtls-psk "),
      "one-pass ",
      "one-pass ",
    ]);
    expect(stdout).not.toContain("CCM_8");
  });

  test("prints JSON that advise reads, also as PowerShell saves it", async () => {
    const { stdout } = await itls(`cost ${QUICK} --json`);
    expect(checkCosts(JSON.parse(stdout)).handshakes).toHaveLength(1);
    const file = saved("wide.json", Buffer.from(`\ufeff${stdout}`, "utf16le"));
    expect((await itls("advise --waive forward-secrecy", file)).stdout).toMatch(/^Use PSK TLS\.\n/);
  });
});

describe("itls advise", () => {
  test("names the choice, what it gives up, the options and the others' costs", async () => {
    const { status, stdout } = await itls("advise --constrained server", KNOWN);
    expect(status).toBe(0);
    expect(stdout).toMatch(/^Use PSK TLS with X25519\.\nWith TLS_AES_128_GCM_SHA256, it costs 0\.40 ms/);
    expect(stdout).toMatch(/It gives up:\n- no-key-table: /);
    expect(stdout).toContain(advise(costs, { constrained: "server" }).choice.code);
    expect(stdout).toMatch(/^ {2}tls-psk +0\.20 .* forward-secrecy\n> tls-psk-dhe +0\.40 /m);
  });

  test("passes each flag on, and in JSON gives the situation with the advice", async () => {
    const flags =
      "--need no-key-table --waive full-strength --constrained both --preset geo --loss 0 --jitter 0 " +
      "--connections-per-day 4 --messages 9 --message-size 900 --client-slowdown 3 --server-slowdown 2";
    const situation = {
      needs: ["client-authentication", "forward-secrecy", "replay-protection", "no-key-table"],
      constrained: "both",
      link: { ...LINK_PRESETS.geo.link, loss: 0, jitterMs: 0 },
      ...{ connectionsPerDay: 4, messages: 9, messageSize: 900, clientSlowdown: 3, serverSlowdown: 2 },
    };
    const report = JSON.parse((await itls(`advise ${flags} --json`, KNOWN)).stdout);
    expect(report).toMatchObject({
      format: "itls-advice",
      version: 1,
      situation,
      ...advise(costs, situation),
    });
  });

  test("measures by itself without --costs", async () => {
    expect((await itls(`advise ${QUICK} --waive forward-secrecy`)).stdout).toMatch(/^Use PSK TLS\./);
    const oneWay = await itls(
      "advise --delivery one-way --waive forward-secrecy --handshake one-pass --runs 1",
    );
    expect(oneWay.stdout).toMatch(/^Use one-pass messages\.\nIt costs [\d.]+ ms a batch\./);
  });

  test("ends with status 1 when nothing meets the needs", async () => {
    const { status, stdout, stderr } = await itls("advise --need early-data,standard-tls --json", KNOWN);
    expect([status, JSON.parse(stdout).choice]).toEqual([1, null]);
    expect(stderr).toMatch(/Nothing here gives “0-RTT on reconnects” and “Standard TLS” together/);
  });
});

test.each([
  ["cost --runs 0", [], /whole number/],
  ["cost --handshake tls", [], /Allowed choices/],
  ["advise --need speed", KNOWN, /Allowed choices/],
  ["advise --need forward-secrecy --waive forward-secrecy", KNOWN, /both --need and --waive/],
  ["advise --runs 2", KNOWN, /cannot be used with/],
  ["advise --handshake tls-p256", KNOWN, /not measured/],
  ["advise", ["--costs", join(scratch, "missing.json")], /Cannot read/],
  ["advise", saved("cut.json", '{"format":'), /cut\.json is not the output of itls cost/],
])("ends %s %j with status 2", async (line, more, message) => {
  expect(await itls(line, more)).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
});

test.each(["cost", "advise"])("%s --help has examples and exit statuses", async (command) => {
  expect((await itls(`${command} --help`)).stdout).toMatch(/Examples:\n {2}itls .*Exit status/s);
});
