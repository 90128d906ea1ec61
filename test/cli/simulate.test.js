import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { runProgram } from "../../ts/cli/program.js";
import { LINK_PRESETS } from "../../ts/lab/index.js";

const scratch = mkdtempSync(join(tmpdir(), "itls-cli-"));
afterAll(() => rmSync(scratch, { recursive: true }));

async function simulate(line, { more = [], isTTY = false } = {}) {
  const output = { stdout: "", stderr: "" };
  const stream = (name) => ({
    isTTY,
    write(text) {
      output[name] += text;
    },
  });
  const terminal = { stdout: stream("stdout"), stderr: stream("stderr") };
  const status = await runProgram(["simulate", ...line.split(" "), ...more], "1.2.3", terminal);
  return { status, ...output };
}

const json = async (line, options) => JSON.parse((await simulate(`${line} --json`, options)).stdout);
const rowsOf = (text, start) =>
  text.split("\n").flatMap((line) => (line.startsWith(start) ? [line.split(/ {2,}/)] : []));

function saved(name, contents) {
  writeFileSync(join(scratch, name), contents);
  return { more: ["--cpu", join(scratch, name)] };
}

describe("the comparison", () => {
  const QUICK = "--contender tls-psk --cpu none";

  test("is a table, with a row for each contender asked for", async () => {
    const { status, stdout } = await simulate(
      `${QUICK} --contender tls-psk-0rtt --preset ideal --latency 50`,
    );
    expect(status).toBe(0);
    expect(rowsOf(stdout, "contender")).toEqual([
      ["contender", "handshake B", "wire B", "packets", "carrier ms", "first reply ms", "p95 ms"],
    ]);
    expect(rowsOf(stdout, "tls-").map(([id, size, , , ...times]) => [id, size, ...times])).toEqual([
      ["tls-psk", "304", "100.0", "300.0", "300.0"],
      ["tls-psk-0rtt", "338", "100.0", "200.0", "200.0"],
    ]);
  });

  test("changes only the figures of a preset that are given, in their units", async () => {
    const { link } = await json(`${QUICK} --preset lora --loss 25 --bandwidth 9.6 --jitter 0`);
    expect(link).toEqual({ ...LINK_PRESETS.lora.link, loss: 0.25, bitsPerSecond: 9600, jitterMs: 0 });
  });

  test("follows the scheme, suite and carrier", async () => {
    const { results } = await json(
      "--contender itls-full --cpu none --preset ideal --latency 50 --scheme yuan-li --carrier wss " +
        "--suite TLS_AES_128_CCM_8_SHA256",
    );
    // Two protected records, each with a tag 8 bytes shorter.
    expect(results).toMatchObject([{ handshakeBytes: 483 - 16, carrierSetUpMs: 300 }]);
  });

  test("has a row for each seed on request", async () => {
    const { stdout } = await simulate(`${QUICK} --seeds 3 --each-seed`);
    expect(rowsOf(stdout, "tls-psk").map((cells) => cells[1])).toEqual(["304", "1", "2", "3"]);
    expect((await json(`${QUICK} --seeds 3`)).results[0]).not.toHaveProperty("runs");
  });

  test("reports connections that never finish", async () => {
    const line = `${QUICK} --loss 90 --seeds 5`;
    expect((await simulate(line)).stdout).toMatch(/unfinished\n.*never +[1-5]\n/);
    expect((await json(line)).results[0].firstReplyMs.p95).toBeNull();
  });

  test("shows progress on stderr alone, and erases it", async () => {
    const { stdout, stderr } = await simulate(`${QUICK} --json`, { isTTY: true });
    expect(JSON.parse(stdout).results).toHaveLength(1);
    expect(stderr).toContain("racing tls-psk");
    expect(stderr.endsWith("\r\x1b[K")).toBe(true);
  });
});

describe("CPU times from a file", async () => {
  const LINE = "--contender tls-psk --preset 802.15.4 --client-slowdown 500 --seeds 20 --each-seed";
  const first = await json(LINE);
  const text = JSON.stringify(first);

  test.for([
    ["UTF-8", text],
    ["UTF-8 with a BOM", `\ufeff${text}`],
    ["UTF-16", Buffer.from(`\ufeff${text}`, "utf16le")],
  ])("in %s repeat a result exactly", async ([name, contents]) => {
    expect(first.cpu).toBe("measured");
    expect(await json(LINE, saved(name, contents))).toEqual({ ...first, cpu: "fixed" });
  });

  test("are multiplied by the slow-downs", async () => {
    const cpuTimesMs = { "tls-psk": first.cpuTimesMs["tls-psk"].map((_, i) => [3, 5][i] ?? 0) };
    const file = saved("round", JSON.stringify({ ...first, cpuTimesMs }));
    const line = "--contender tls-psk --preset ideal --client-slowdown 100 --server-slowdown 2";
    expect((await json(line, file)).results[0].firstReplyMs.median).toBe(310);
  });

  test.for([
    ["is not the output of", "contender  packets"],
    ["is not the output of", "null"],
    ["version 2", JSON.stringify({ ...first, version: 2 })],
    ["has times for yuan-li", JSON.stringify({ ...first, scheme: "yuan-li" })],
    ["no CPU times for tls-psk", JSON.stringify({ ...first, cpuTimesMs: {} })],
    ["one for each step", JSON.stringify({ ...first, cpuTimesMs: { "tls-psk": [1] } })],
  ])("are refused with: %s", async ([message, contents]) => {
    const result = await simulate(LINE, saved("bad", contents));
    expect(result).toEqual({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
  });
});

describe("--paper", () => {
  test("uses the paper's scheme, suite and count, for the figures asked for", async () => {
    const report = await json("--paper --figure 5,8 --cpu none");
    expect(report).toMatchObject({ scheme: "yuan-li", suite: "TLS_AES_128_CCM_SHA256", seeds: 500 });
    const [five, eight] = report.figures.map(({ points }) => points.find(({ x }) => x === 256));
    expect(five).toMatchObject({ contender: "itls-full", mean: 512, publishedInPaper: 527.18 });
    expect(eight).toMatchObject({ contender: "itls-ticket", mean: 60_000 / 1024 });
  });

  test("prints all five figures, the paper's values as the paper's, and each seed on request", async () => {
    const { stdout } = await simulate("--paper --cpu none --seeds 2 --each-seed");
    expect(stdout.match(/^Figure \d/gm).join()).toBe("Figure 4,Figure 5,Figure 6,Figure 7,Figure 8");
    expect(stdout).toMatch(/the paper's mean\n/);
    expect(stdout).toMatch(/^itls-full +1500 +256 +512\.0 +512\.0 +512\.0 +527\.18$/m);
    expect(stdout).toMatch(/^itls-full +1500 +256 +2 +512\.0$/m);
  });
});

test.for([
  ["--mtu 126", "from 127 to 1500"],
  ["--latency 5ms", "with no unit"],
  ["--loss 91", "from 0 to 90"],
  ["--seeds 1.5", "whole number"],
  ["--contender tls-psk,noise", "itls-full"],
  ["--preset 5g", "nb-iot"],
  ["--figure 3", "4, 5, 6, 7, 8"],
  ["--paper --scheme sck", "cannot be used with"],
  ["--figure 5 --latency 3", "cannot be used with"],
  ["--cpu nothing", "measured, none or a file"],
  ["--latancy 3", "Did you mean --latency"],
])("%s is refused with status 2", async ([line, message]) => {
  expect(await simulate(line)).toEqual({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
});

describe("datagrams", () => {
  test("race beside the others, with a row for each strategy", async () => {
    const { stdout } = await simulate(
      "--contender tls-psk,dtls-psk --retransmission adaptive,aggressive --preset ideal --latency 150 --cpu none --seeds 1",
    );
    const [adaptive, aggressive] = rowsOf(stdout, "dtls-psk");
    expect(rowsOf(stdout, "tls-psk")[0].slice(-3)).toEqual(["300.0", "900.0", "900.0"]);
    expect([adaptive[1], ...adaptive.slice(-3)]).toEqual(["adaptive", "0.0", "600.0", "600.0"]);
    expect(Number(aggressive[3])).toBeGreaterThan(2 * Number(adaptive[3]));
  });

  test("are not sent twice on a slow link whose round trip is expected", async () => {
    const line = "--contender dtls-psk --preset ideal --latency 500 --cpu none --seeds 1";
    const [usual, told] = [await json(line), await json(`${line} --expected-rtt 1200`)];
    expect(told.results[0].packets).toBeLessThan(usual.results[0].packets);
  });

  test("have their strategies compared against loss", async () => {
    const report = await json(
      "--compute 500 --latency 50 --mtu 200 --reorder 10 --seeds 1 --retransmission doubling",
    );
    expect(report).toMatchObject({
      format: "itls-strategies",
      rttMs: 100,
      mtu: 200,
      computeMs: 500,
      reorder: 0.1,
    });
    expect(report.points.map(({ retransmission }) => retransmission)).toEqual(Array(7).fill("doubling"));
    const { stdout } = await simulate("--strategies --seeds 1 --each-seed");
    expect(rowsOf(stdout, "adaptive")[0].slice(0, 3)).toEqual(["adaptive", "0%", "400"]);
    expect(rowsOf(stdout, "aggressive")).toHaveLength(14);
  });

  test.each([
    ["--retransmission doubling", /are for datagrams/],
    ["--strategies --loss 5", /cannot be used with/],
    ["--compute 5 --paper", /cannot be used with/],
    ["--contender dtls-psk --suite TLS_AES_128_CCM_8_SHA256 --cpu none", /not safe on datagrams/],
  ])("refuse %s", async (line, message) => {
    expect(await simulate(line)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
  });
});
