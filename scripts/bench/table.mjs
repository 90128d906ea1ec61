// The WebAssembly module beside other libraries, in the newest Node and in Chromium. ITLS_BENCH picks parts by name.
import { join } from "node:path";
import { root } from "../lib/paths.mjs";
import { run as runProgram } from "../lib/process.mjs";
import { say } from "../lib/report.mjs";
import { newerNode } from "../toolchain/node.mjs";
import { withKeys } from "./keys.mjs";
import { chosenParts } from "./parts.mjs";
import { printTable, rounded } from "./report.mjs";
import { inChromium } from "./table/chromium.mjs";
import { size } from "./table/size.mjs";

const inNode = (part) => async (keysFile) =>
  JSON.parse(
    await runProgram(await newerNode(), [join(root, "scripts/bench/table", `${part}.mjs`), keysFile]),
  );

const PARTS = {
  pairing: inNode("pairing"),
  cold: inNode("cold"),
  chromium: (_keysFile, keys) => inChromium(keys),
  size: async () => [await size()],
};

function format({ measure, where, unit, ours, peer, against }) {
  const figure = (value) => `${rounded(value)} ${unit}`;
  const ratio = (ours / peer).toFixed(2);
  return { measure, in: where, itls: figure(ours), peer: `${figure(peer)}, ${against}`, ratio };
}

export async function run() {
  const rows = [];
  await withKeys(async (keysFile, keys) => {
    for (const part of chosenParts(Object.keys(PARTS))) {
      say(`measuring ${part}`);
      rows.push(...(await PARTS[part](keysFile, keys)));
    }
  });
  printTable(
    [...new Set(rows.map(({ measure }) => measure))].flatMap((name) =>
      rows.filter(({ measure }) => measure === name).map(format),
    ),
  );
}
