// Runs timing.c. An emulator cannot show a real processor's timing, but it does show any branch on a secret.
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderOf } from "../../scripts/build/cmake.mjs";
import { CORTEX_M4 } from "../../scripts/build/trees.mjs";
import { fieldsOf, INSTRUCTIONS_PER_CYCLE, runToEnd } from "../../scripts/device/board.mjs";

const lines = await runToEnd(join(folderOf(CORTEX_M4), "timing-test.elf"));
const bySecret = lines.slice(0, -1).map(fieldsOf);

function spreadOf(work) {
  const counts = bySecret.map((each) => each[work]);
  expect(counts).toHaveLength(6);
  return Math.max(...counts) - Math.min(...counts);
}

// A count depends by one on where in a cycle the work begins.
test.each(["field", "invert", "multiply", "pair"])(
  "%s takes as many instructions for every secret",
  (work) => {
    expect(spreadOf(work)).toBeLessThanOrEqual(1);
  },
);

test("a branch on a secret is seen", () => {
  expect(spreadOf("control")).toBeGreaterThan(10);
});

test("the board's cycles give the number of instructions", () => {
  expect((fieldsOf(lines.at(-1)).twoMillion * INSTRUCTIONS_PER_CYCLE) / 2e6).toBeCloseTo(1, 3);
});
