// The ML-KEM module: who downloads it, and what it leaves behind.
import { ml_kem768 } from "@noble/post-quantum/ml-kem.js";
import { expect, test, vi } from "vitest";
import { bundled } from "../../scripts/bench/table/size.mjs";
import { gzippedModule as core } from "../../ts/engine/embedded.js";
import { loadEngine } from "../../ts/engine/load.js";
import { gzippedModule } from "../../ts/engine/ml-kem-embedded.js";
import { Endpoint } from "../../ts/node.js";
import { pair } from "../support/endpoints.js";

test("a page does not download it at once, even with a gateway", async () => {
  const text = String(
    Buffer.from(await bundled('export { connect, createGateway } from "./dist/index.js";')),
  );
  expect([text.includes(core), text.includes(gzippedModule)]).toEqual([true, false]);
});

test("a handshake leaves no private key in the core, and nothing at all in the module", async () => {
  const instantiate = vi.spyOn(WebAssembly, "instantiate");
  await Endpoint.load({ postQuantum: true });
  const own = (await instantiate.mock.results.at(-1).value).exports.memory;
  instantiate.mockRestore();
  const engine = await loadEngine();
  const before = Buffer.from(own.buffer.slice(0));

  const seed = crypto.getRandomValues(new Uint8Array(64));
  const random = (bytes) => (bytes.length === seed.length ? bytes.set(seed) : crypto.getRandomValues(bytes));
  const { secretKey } = ml_kem768.keygen(seed);
  const secrets = [seed.subarray(0, 32), secretKey.subarray(0, 32), secretKey.subarray(-32)];
  const held = () => secrets.map((secret) => Buffer.from(engine.view(0, 0).buffer).includes(secret));

  const link = pair({ postQuantum: "require", random });
  expect(held()).toEqual([false, true, true]);
  expect(link.run().client.handshake.postQuantum).toBe(true);
  expect(held()).toEqual([false, false, false]);
  expect(Buffer.from(own.buffer).equals(before)).toBe(true);
});
