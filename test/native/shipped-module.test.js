// The C tests choose ephemerals, fail allocations and rewrite messages through seams. What ships has none.
import { readFileSync } from "node:fs";
import { bls12_381 } from "@noble/curves/bls12-381.js";
import { expect, test } from "vitest";
import { Endpoint } from "../../ts/endpoint/endpoint.ts";
import { ItlsCredential } from "../../ts/keys/credential.ts";

const read = (relative) => readFileSync(new URL(relative, import.meta.url));
const hex = (bytes) => Buffer.from(bytes).toString("hex");

const SHARE_SIZE = 48;
const RANDOM_AT = 11;

test("it imports only the host's functions, and exports no seam", () => {
  const module = new WebAssembly.Module(read("../../build/itls.wasm"));
  const imports = WebAssembly.Module.imports(module).map(({ module, name }) => `${module}.${name}`);
  const exports = WebAssembly.Module.exports(module).map(({ name }) => name);
  expect(imports.sort()).toEqual(
    [
      "aes_gcm",
      "event",
      "ml_kem_decapsulate",
      "ml_kem_encapsulate",
      "ml_kem_generate",
      "p256",
      "random",
      "run_agreement",
      "sign",
      "verify_chain",
      "verify_signature",
      "x25519",
    ].map((name) => `itls.${name}`),
  );
  expect(exports).toContain("itls_start");
  expect(exports.filter((name) => /seam|ephemeral/i.test(name))).toEqual([]);
});

test("given a vector's x as its randomness, it writes that vector's hello with another X", async () => {
  const vectors = JSON.parse(read("../vectors/itls.json"));
  const { client, server, inputs, flights } = vectors.handshakes.find(({ title }) => title === "sck, 1-RTT");
  const known = Buffer.from(flights[0].bytes, "hex");
  const knownShare = hex(known.subarray(-SHARE_SIZE));
  expect(knownShare).toBe(bls12_381.G1.Point.BASE.multiply(BigInt(`0x${inputs.x}`)).toHex());

  const draws = [known.subarray(RANDOM_AT, RANDOM_AT + 32), Buffer.from(inputs.x, "hex")];
  const { credential } = vectors.identities.find(({ name }) => name === client);
  const endpoint = Endpoint.client({
    credential: await ItlsCredential.import(JSON.stringify(credential)),
    peer: server,
    hideName: false,
    suites: ["TLS_AES_128_GCM_SHA256"],
    now: () => vectors.time * 1000,
    random: (bytes) => bytes.set(draws.shift()),
  });
  const hello = endpoint.takeOutput();
  endpoint.destroy();

  expect(draws).toEqual([]);
  expect(hex(hello.subarray(0, -SHARE_SIZE))).toBe(hex(known.subarray(0, -SHARE_SIZE)));
  expect(hex(hello.subarray(-SHARE_SIZE))).not.toBe(knownShare);
});
