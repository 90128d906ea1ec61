// Each headline figure beside its peer: in this Node, in a newer one and in Chromium. Everything is on 127.0.0.1.
// ITLS_BENCH picks parts by name, such as ITLS_BENCH=handshakes,echo.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Authority } from "../../dist/node.js";
import { createPki } from "../../test/support/pki.js";
import { withScratch } from "../lib/files.mjs";
import { root } from "../lib/paths.mjs";
import { run as runProgram } from "../lib/process.mjs";
import { ScriptError, say } from "../lib/report.mjs";
import { newerNode } from "../toolchain/node.mjs";
import { printTable } from "./report.mjs";
import { inChromium } from "./table/chromium.mjs";
import { size } from "./table/size.mjs";

const IN_NODE = ["pairing", "handshakes", "echo", "cold", "idle"];
const PARTS = [...IN_NODE, "chromium", "size"];

// Each certificate is signed by the root, which spares the peer an intermediate.
async function makeKeys() {
  const authority = await Authority.create({ domain: "plant.example" });
  const { ca, root: issuer, ...pki } = await createPki();
  return {
    authority: authority.export(),
    gateway: (await authority.issue("gateway", { role: "server" })).export(),
    sensor: (await authority.issue("sensor-17")).export(),
    tlsServer: { ...(await pki.server({ issuer })), ca },
    tlsClient: { ...(await pki.client({ issuer })), ca },
  };
}

const rounded = (value) => Number(value.toPrecision(3));

function format({ measure, where, unit, ours, peer, against, ratio = (ours / peer).toFixed(2) }) {
  const figure = (value) => `${rounded(value)} ${unit}`;
  return { measure, in: where, itls: figure(ours), peer: `${figure(peer)}, ${against}`, ratio };
}

async function measureAll(parts, keysFile, keys) {
  const rows = [];
  const nodes = new Set([process.execPath, await newerNode()]);
  for (const part of parts) {
    say(`measuring ${part}`);
    // Opening 11,000 connections is half of the whole run, so that is done once.
    const where = part === "idle" ? [process.execPath] : nodes;
    for (const node of IN_NODE.includes(part) ? where : []) {
      const program = join(root, "scripts/bench/table", `${part}.mjs`);
      rows.push(...JSON.parse(await runProgram(node, [program, keysFile])));
    }
    if (part === "chromium") rows.push(...(await inChromium(keys)));
    if (part === "size") rows.push(await size());
  }
  return rows;
}

export async function run() {
  const parts = process.env.ITLS_BENCH?.split(",") ?? PARTS;
  const unknown = parts.find((part) => !PARTS.includes(part));
  if (unknown !== undefined) {
    throw new ScriptError(`ITLS_BENCH has no part "${unknown}". Choose from: ${PARTS.join(", ")}.`);
  }
  const rows = await withScratch(join(root, "build"), async (scratch) => {
    const [keysFile, keys] = [join(scratch, "keys.json"), await makeKeys()];
    writeFileSync(keysFile, JSON.stringify(keys), { mode: 0o600 });
    return measureAll(parts, keysFile, keys);
  });
  printTable(
    [...new Set(rows.map(({ measure }) => measure))].flatMap((name) =>
      rows.filter(({ measure }) => measure === name).map(format),
    ),
  );
}
