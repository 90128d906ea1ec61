import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { runProgram, setUpKeys, startProgram } from "./programs.js";

async function startGateway(keys) {
  const program = startProgram("examples/sensor/gateway.js", keys.gateway, "0");
  const [, url] = await program.printed(/Listening at (\S+)\n/);
  return { ...program, url };
}

const send = (keys, url, reading) => runProgram("examples/sensor/sensor.js", keys.sensor, url, reading);
const answered = (mode) => ({ status: 0, stdout: `The gateway said ok (mode ${mode})\n`, stderr: "" });

/** Stops it as Ctrl-C does. */
async function readingsHeardBy(gateway) {
  const { status, stdout, stderr } = await gateway.stop("SIGINT");
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  return stdout.trim().split("\n").slice(1);
}

describe("a sensor that starts a process for each reading", { timeout: 60_000 }, () => {
  test("gets 0-RTT from its second run on, and each reading arrives once", async () => {
    const keys = await setUpKeys();
    const gateway = await startGateway(keys);

    expect(await send(keys, gateway.url, "21.5 C")).toEqual(answered("full"));
    expect(await send(keys, gateway.url, "21.6 C")).toEqual(answered("ticket"));
    expect(await send(keys, gateway.url, "21.7 C")).toEqual(answered("ticket"));

    expect(await readingsHeardBy(gateway)).toEqual([
      'sensor-17 sent "21.5 C" after the handshake',
      'sensor-17 sent "21.6 C" as early data',
      'sensor-17 sent "21.7 C" as early data',
    ]);
  });

  test("says when the gateway is down, and loses no reading to a ticket from before its restart", async () => {
    const keys = await setUpKeys();
    const first = await startGateway(keys);
    await send(keys, first.url, "21.5 C");
    await first.stop();

    expect(await send(keys, first.url, "21.6 C")).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^connect-failed: /),
    });

    const second = await startGateway(keys);
    expect(await send(keys, second.url, "21.7 C")).toEqual(answered("full"));
    expect(await readingsHeardBy(second)).toEqual(['sensor-17 sent "21.7 C" after the handshake']);
  });
});

describe("setup", () => {
  test("writes files that only their owner can read", async () => {
    const { folder, authority, gateway, sensor } = await setUpKeys();
    const modes = [folder, authority, gateway, sensor].map((path) => statSync(path).mode & 0o777);
    expect(modes).toEqual([0o700, 0o600, 0o600, 0o600]);
  });

  test("writes nothing if one of the files exists", async () => {
    const keys = await setUpKeys();
    const before = readFileSync(keys.sensor, "utf8");
    rmSync(keys.authority);
    rmSync(keys.gateway);

    expect(await runProgram("examples/sensor/setup.js", keys.folder)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("sensor-17.json exists already"),
    });
    expect(readdirSync(keys.folder)).toEqual(["sensor-17.json"]);
    expect(readFileSync(keys.sensor, "utf8")).toBe(before);
  });
});
