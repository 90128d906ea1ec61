// The Cortex-M4 firmware under QEMU. Its counts do not depend on this computer's speed.
import { DEVICES } from "../../dist/lab.js";
import { countInstructions } from "../device/count.mjs";
import { printTable } from "./report.mjs";

const WORK = {
  boot: "`itls_init`",
  load: "load the credential",
  first: "first full handshake after a start",
  full: "full handshake",
  ticket: "0-RTT with a ticket",
  "clear full": "full handshake, name in the clear",
  "clear ticket": "0-RTT with a ticket, name in the clear",
  resumed: "resumption",
  "one-pass": "one-pass message, with its pairing",
};

export async function run() {
  const answers = await countInstructions();
  const { clockMHz, cyclesPerInstruction } = DEVICES["cortex-m4"];
  const kB = (bytes) => (bytes / 1000).toFixed(1);
  console.log(`Flash: ${kB(answers.boot.flash)} kB. Static RAM: ${kB(answers.boot.statics)} kB.\n`);
  printTable(
    Object.entries(WORK).map(([kind, work]) => {
      const { instructions, stack, heap, ram } = answers[kind];
      const seconds = (instructions * cyclesPerInstruction) / (clockMHz * 1e6);
      return {
        work,
        "million instructions": (instructions / 1e6).toFixed(1),
        [`estimated s at ${clockMHz} MHz`]: seconds.toFixed(2),
        "stack kB": kB(stack),
        "heap kB": kB(heap),
        "peak RAM kB": kB(ram),
      };
    }),
  );
}
