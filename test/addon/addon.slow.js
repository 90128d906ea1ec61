// The addon against the second implementation, and how itls chooses it. scripts/check-native.mjs has the long checks.
import { execFile } from "node:child_process";
import { diffieHellman, generateKeyPairSync, randomBytes } from "node:crypto";
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";

vi.stubEnv("ITLS_ENGINE", "native");
const { loadEngine } = await import("../../ts/engine/load.js");
const { Authority, MemoryStore, nodeAead } = await import("../../ts/node.js");
const { CELLS } = await import("../peer/harness/modes.js");
const { dial, startGateway } = await import("../support/fixtures.js");
const { addon } = await loadEngine();

function spyOn(name) {
  const spy = vi.spyOn(addon, name);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

test("it agrees with the scripted peer in every mode, in both roles", () => {
  const run = spyOn("run");
  expect(CELLS.filter(({ honest }) => honest().outcome !== "closed").map(({ title }) => title)).toEqual([]);
  expect(run.mock.calls.length).toBeGreaterThan(16);
}, 120_000);

test("it refuses bytes of the wrong size or kind, and names a job's fault", () => {
  const [, jobSize, resultSize] = addon.format.split("/").map(Number);
  const [job, result] = [new Uint8Array(jobSize), new Uint8Array(resultSize)];
  for (const given of [
    [],
    [job],
    [job.subarray(1), result],
    [job, new Uint16Array(resultSize)],
    ["job", result],
  ]) {
    expect(() => addon.run(...given)).toThrow(TypeError);
  }
  expect(addon.run(job, result)).toBe("MISUSE");
});

test("its X25519 agrees with OpenSSL's, and refuses a point of small order", () => {
  const [own, peer] = [generateKeyPairSync("x25519"), generateKeyPairSync("x25519")];
  const part = ({ privateKey }, name) => Buffer.from(privateKey.export({ format: "jwk" })[name], "base64url");
  const out = Buffer.alloc(32);
  expect(addon.x25519(part(own, "d"), out)).toBe(true);
  expect(out).toEqual(part(own, "x"));
  expect(addon.x25519(part(own, "d"), out, part(peer, "x"))).toBe(true);
  expect(out).toEqual(diffieHellman({ privateKey: own.privateKey, publicKey: peer.publicKey }));
  expect(addon.x25519(part(own, "d"), out, Buffer.alloc(32))).toBe(false);
  expect(() => addon.x25519(part(own, "d"), out, undefined)).toThrow(TypeError);
  expect(() => addon.x25519(part(own, "d"), out.subarray(1))).toThrow(TypeError);
});

test.each([16, 32])(
  "its AES-GCM with a key of %i bytes agrees with OpenSSL's, and shows nothing of a forgery",
  (keySize) => {
    for (const size of [1, 17, 300, 16_385]) {
      const [key, nonce, aad, plaintext] = [keySize, 12, 5, size].map((each) => randomBytes(each));
      const [ours, theirs] = [addon, nodeAead].map((aead) => {
        const sealed = [Buffer.from(plaintext), Buffer.alloc(16)];
        aead.seal(key, nonce, aad, ...sealed);
        return sealed;
      });
      expect(ours).toEqual(theirs);
      expect(addon.open(key, nonce, aad, ...ours)).toBe(true);
      expect(ours[0]).toEqual(plaintext);
      theirs[1][15] ^= 1;
      expect(addon.open(key, nonce, aad, ...theirs)).toBe(false);
      expect(theirs[0]).toEqual(Buffer.alloc(size));
      expect(() => addon.seal(key.subarray(1), nonce, aad, ...ours)).toThrow(TypeError);
      expect(() => addon.open(key, nonce, aad, ours[0], ours[1].subarray(1))).toThrow(TypeError);
    }
  },
);

test("a resumed connection has it do X25519 and the records", async () => {
  const [x25519, seal, open] = ["x25519", "seal", "open"].map(spyOn);
  const { url } = await startGateway();
  const options = { resumption: true, store: new MemoryStore() };
  await (await dial(url, options)).close();
  const connection = await dial(url, options);
  await connection.send("hello");
  expect((await connection.receive()).data).toBe("hello");
  expect(connection.handshake.mode).toBe("resumed");
  expect(x25519).toHaveBeenCalledTimes(4);
  expect([seal, open].map(({ mock }) => mock.calls.length > 0)).toEqual([addon.hasFastAes, addon.hasFastAes]);
});

test("it is told to wipe a key that is destroyed", async () => {
  const credential = await (await Authority.create({ domain: "erased.example" })).issue("a");
  const forgetKeys = spyOn("forgetKeys");
  credential.destroy();
  expect(forgetKeys).toHaveBeenCalled();
});

test("a gateway's threads use it too", async () => {
  let jobs;
  process.once("worker", (worker) => {
    jobs = vi.spyOn(worker, "postMessage");
  });
  const { url } = await startGateway({ threads: 1, puzzles: false });
  while (!(jobs?.mock.calls.length > 4)) await (await dial(url)).close();
  expect(await dial(url)).toMatchObject({ peer: { name: "gateway" } });
});

describe("in a project of its own, itls", () => {
  const PROGRAM = `
    import { createRequire } from "node:module";
    import { Authority } from "./dist/node.js";
    await Authority.create({ domain: "plant.example" });
    console.log(Object.keys(createRequire(import.meta.url).cache).some((path) => path.endsWith(".node")));`;
  const built = createRequire(import.meta.url).resolve("itls-native");
  const INSTALLS = {
    absent: undefined,
    installed: `module.exports = require(${JSON.stringify(built)});`,
    stale: 'module.exports = { format: "0/0/0" };',
    broken: 'require("./index.node");',
  };

  test.each([
    ["absent", "", { stdout: "false\n", stderr: "" }],
    ["installed", "", { stdout: "true\n", stderr: "" }],
    ["installed", "wasm", { stdout: "false\n", stderr: "" }],
    [
      "stale",
      "",
      { stdout: "false\n", stderr: expect.stringMatching(/another version.*WebAssembly is used/) },
    ],
    ["broken", "", { stdout: "false\n", stderr: expect.stringContaining("WebAssembly is used") }],
    ["absent", "native", { code: 1, stderr: expect.stringContaining("ITLS_ENGINE is native, but") }],
    ["stale", "native", { code: 1, stderr: expect.stringContaining("another version") }],
    ["installed", "fast", { code: 1, stderr: expect.stringContaining("must be wasm or native") }],
  ])("with the addon %s and ITLS_ENGINE=%j", async (install, engine, expected) => {
    const project = mkdtempSync(join(tmpdir(), "itls-addon-"));
    onTestFinished(() => rmSync(project, { recursive: true }));
    const folder = join(project, "node_modules/itls-native");
    mkdirSync(join(project, "node_modules"));
    symlinkSync(join(root, "node_modules/ipaddr.js"), join(project, "node_modules/ipaddr.js"));
    cpSync(join(root, "dist"), join(project, "dist"), {
      recursive: true,
      filter: (path) => !/\/(types|cjs)$/.test(path),
    });
    writeFileSync(join(project, "package.json"), '{ "type": "module" }');
    writeFileSync(join(project, "main.js"), PROGRAM);
    if (INSTALLS[install] !== undefined) {
      mkdirSync(folder);
      writeFileSync(join(folder, "index.js"), INSTALLS[install]);
      writeFileSync(join(folder, "index.node"), "not a library");
    }
    const running = promisify(execFile)(process.execPath, ["main.js"], {
      cwd: project,
      env: { ITLS_ENGINE: engine },
    });
    expect(await running.catch((error) => error)).toMatchObject(expected);
  });
});
