// Computes test/vectors/onepass.json with the second implementation. Run as a program, it prints that file.
import { createHash, createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { bls12_381 } from "@noble/curves/bls12-381.js";
import { bigEndian, EMPTY, fromHex, hex, join, toBigInt } from "../peer/scripted/bytes.js";
import { clientKey, encode, makeAuthority } from "../peer/scripted/curve.js";
import { hashParts, headerStart, pairSecret, seal } from "./reference.js";

export const base = JSON.parse(readFileSync(new URL("../vectors/itls.json", import.meta.url)));

export const parties = {
  authority: makeAuthority(BigInt(`0x${base.authorities[0].s}`), "plant.example", 30 * 86_400),
  epoch: 693,
  sender: "sensor-17",
  recipient: "gateway",
};

const SEGMENTS = [
  ["00000001", "00000002", "00000003", "00000004"].map((sample) => ({ kind: "binary", sample })),
  [{ kind: "text", sample: hex(Buffer.from("21.5 °C")) }, { kind: "flush" }],
  [{ kind: "binary", sample: "" }, { kind: "end" }],
];

const CASES = [
  { title: "text", timed: true, text: "21.5 °C" },
  {
    title: "binary, with X",
    timed: true,
    ephemeral: true,
    data: hex(Array.from({ length: 70 }, (_, i) => i)),
  },
  { title: "empty, without a time", data: "" },
  { title: "stream", timed: true, segments: SEGMENTS },
  { title: "stream with X, without a time", ephemeral: true, segments: SEGMENTS },
];

/** As this package makes x from 32 random bytes. */
function ephemeralFrom(random) {
  const { c1, c2 } = clientKey(parties.authority, parties.epoch, parties.sender);
  const wide = createHmac("sha384", random)
    .update(join(encode(c1), encode(c2)))
    .digest();
  return toBigInt(wide) % bls12_381.fields.Fr.ORDER;
}

function compute({ title, timed, ephemeral, text, data, segments }) {
  const random = ["nonce", ...(ephemeral ? ["x"] : [])].map((use) =>
    createHash("sha256").update(`${title}: ${use}`).digest(),
  );
  const inputs = {
    ...parties,
    time: timed ? base.time : undefined,
    x: ephemeral && ephemeralFrom(random[1]),
    data: text ?? (data === undefined ? undefined : fromHex(data)),
  };
  const { pair } = pairSecret(parties);
  const nonce = hashParts(pair, random[0], headerStart(inputs), inputs.data ?? EMPTY).subarray(0, 16);
  const { A, Ke, Km, id, packet, segment } = seal({ ...inputs, nonce });
  const packetsOf = (samples, number) =>
    segment(
      number,
      samples.map(({ kind, sample = "" }) => [kind, fromHex(sample)]),
    );
  return {
    title,
    time: inputs.time,
    text,
    data,
    random: random.map(hex),
    nonce: hex(nonce),
    x: inputs.x && hex(bigEndian(inputs.x, 32)),
    A: A && hex(A),
    Ke: hex(Ke),
    Km: hex(Km),
    id: hex(id),
    packet: hex(packet),
    segments: segments?.map((samples, number) => ({ samples, packets: packetsOf(samples, number).map(hex) })),
  };
}

export function makeVectors() {
  const { sigma, pair } = pairSecret(parties);
  return {
    about:
      "One-pass messages from sensor-17 to gateway, with the keys of itls.json. `random` is what this package " +
      "draws to make the nonce and x; another implementation may start from those two.",
    epoch: parties.epoch,
    sigma: hex(sigma),
    pair: hex(pair),
    cases: CASES.map(compute),
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  console.log(JSON.stringify(makeVectors(), null, 1));
}
