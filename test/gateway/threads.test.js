import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { listen } from "../../ts/node.js";
import { dial, failure, gatewayKey, startGateway, storeWithTicket } from "../support/fixtures.js";

/** Every worker that starts during the test, with the jobs that it was sent. */
function watchWorkers() {
  const workers = [];
  const note = (worker) => {
    workers.push(
      Object.assign(worker, { sent: vi.spyOn(worker, "postMessage"), ready: once(worker, "message") }),
    );
  };
  process.on("worker", note);
  onTestFinished(() => void process.off("worker", note));
  return workers;
}

async function loadUntil(url, isDone) {
  while (!isDone()) await (await dial(url)).close();
}

async function startWithThread(options) {
  const workers = watchWorkers();
  const gateway = await startGateway({ threads: 1, puzzles: false, ...options });
  await loadUntil(gateway.url, () => workers.length > 0);
  await workers[0].ready;
  return { gateway, workers };
}

test("a few handshakes start no thread", async () => {
  const workers = watchWorkers();
  const { url } = await startGateway();
  await Promise.all(Array.from({ length: 8 }, () => dial(url)));
  expect(workers).toEqual([]);
});

test("under load every kind of handshake on every port goes to the thread, which ends with the gateway", async () => {
  const { gateway, workers } = await startWithThread({ udp: { port: 0 } });
  const [[{ sent }], slots] = [workers, []];
  for (const url of gateway.urls) {
    const earlyData = { data: "early", idempotent: true };
    for (const [options, mode] of [
      [{}, "full"],
      [{ scheme: "yuan-li" }, "full"],
      [{ store: await storeWithTicket(url), earlyData }, "ticket"],
    ]) {
      slots.push(...sent.mock.calls.flat().filter((message) => message instanceof SharedArrayBuffer));
      sent.mockClear();
      const connection = await dial(url, options);
      await connection.send("late");
      expect((await connection.receive()).data).toBe(options.earlyData?.data ?? "late");
      expect(connection.handshake.mode).toEqual(mode);
      expect(sent).toHaveBeenCalled();
      connection.abort();
    }
  }
  expect(new Set(slots.flatMap((slot) => [...new Uint8Array(slot)]))).toEqual(new Set([0]));
  const exited = once(workers[0], "exit");
  await gateway.close({ timeoutMs: 200 });
  expect([workers.length, workers[0].threadId, await exited]).toEqual([1, -1, [0]]);
});

test("a thread's fault is its handshake's, and its death fails only the jobs that it held", async () => {
  const [warnings, errors] = [[], []];
  const { gateway, workers } = await startWithThread({
    onWarning: (warning) => warnings.push(warning),
    onError: (error) => errors.push(error),
  });
  const [worker] = workers;
  const established = await dial(gateway.url);
  await established.confirmed;

  const slot = worker.sent.mock.calls.flat().find((message) => message instanceof SharedArrayBuffer);
  worker.sent.mockImplementationOnce((index) => {
    new Uint8Array(slot).fill(0);
    worker.postMessage(index);
  });
  await failure(dial(gateway.url));
  await vi.waitFor(() => expect(errors).toHaveLength(1), 10_000);
  expect(warnings).toEqual([]);

  worker.sent.mockImplementationOnce(() => void worker.terminate());
  expect(await failure(dial(gateway.url))).toMatchObject({ retryable: true });
  expect(warnings).toMatchObject([{ code: "threads-failed" }]);
  await established.send("still here");
  expect((await established.receive()).data).toBe("still here");
  await loadUntil(gateway.url, () => workers[1]?.sent.mock.calls.length > 0);
});

test("threads must be a count", async () => {
  expect(await failure(listen({ credential: gatewayKey, port: 0, threads: -1 }, () => {}))).toMatchObject({
    code: "invalid-argument",
  });
});

describe("a gateway that is bundled into one file", () => {
  // It connects until a thread has answered a job or the gateway has warned, and never closes the gateway.
  const PROGRAM = `
    import { Duplex, PassThrough } from "node:stream";
    import { Authority, connect, createGateway } from "./ts/node.ts";
    let outcome;
    process.on("worker", (worker) => worker.once("message", () => {
      const { postMessage } = worker;
      worker.postMessage = (...job) => ((outcome = "used a thread"), postMessage.apply(worker, job));
    }));
    const authority = await Authority.create({ domain: "plant.example" });
    const gateway = createGateway(
      { credential: await authority.issue("gateway", { role: "server" }), puzzles: false, onWarning: ({ code }) => (outcome = code) },
      () => {},
    );
    const credential = await authority.issue("sensor-17");
    async function visit() {
      const [there, back] = [new PassThrough(), new PassThrough()];
      gateway.accept(Duplex.from({ readable: there, writable: back }));
      await (await connect(Duplex.from({ readable: back, writable: there }), { credential, peer: "gateway" })).close();
    }
    while (outcome === undefined) await visit();
    await visit();
    console.log(outcome);`;

  const permission = process.allowedNodeEnvironmentFlags.has("--permission")
    ? "--permission"
    : "--experimental-permission";

  test.each([
    ["uses threads, and exits by itself", [], "used a thread"],
    ["goes on where threads are forbidden", [permission, "--allow-fs-read=*"], "threads-failed"],
  ])("%s", async (_name, flags, expected) => {
    const folder = mkdtempSync(join(tmpdir(), "itls-bundle-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const outfile = join(folder, "gateway.mjs");
    const options = { bundle: true, minify: true, keepNames: true, platform: "node", format: "esm", outfile };
    await build({ stdin: { contents: PROGRAM, resolveDir: root }, ...options });
    // The addon is not installed beside the bundle.
    const settings = { timeout: 25_000, env: { ...process.env, ITLS_ENGINE: "wasm" } };
    const { stdout } = await promisify(execFile)(process.execPath, [...flags, outfile], settings);
    expect(stdout.trim()).toBe(expected);
  });
});
