// A short run of each target, from honest seeds and fixed dice. scripts/fuzz.mjs is the long one.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fuzz, fuzzerOf, TARGETS } from "../../scripts/fuzz/run.mjs";
import { root } from "../../scripts/lib/paths.mjs";

const RUNS = 4000;
// Not a temporary folder, since an input that fails is left there.
const FOLDER = join(root, "build", "fuzz-test");

// In the shipped module, only an input that has got past a tag causes these.
const INSIDE_RECORDS = ["BAD_FINISHED", "BAD_KEY_UPDATE", "DATA_ACROSS_KEY_CHANGE", "MESSAGE_CUT_SHORT"];
const PLAY_THE_PEER = ["client", "server", "datagrams"];

test.each(TARGETS)("%s finds nothing, and gets past the encryption", { timeout: 300_000 }, (target) => {
  expect(existsSync(fuzzerOf()), "run `npm test -- test/fuzz`, which builds it").toBe(true);
  rmSync(join(FOLDER, target), { recursive: true, force: true });
  const { runs, outcomes } = fuzz(target, FOLDER, ["-seed=1", `-runs=${RUNS}`]);
  expect(runs).toBe(RUNS);
  // Far more than the seeds alone account for.
  expect(outcomes.ACCEPTED).toBeGreaterThan(RUNS / 6);
  if (PLAY_THE_PEER.includes(target)) {
    expect(INSIDE_RECORDS.filter((fault) => fault in outcomes).length).toBeGreaterThanOrEqual(2);
  }
});
