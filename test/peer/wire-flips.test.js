// Someone on the path changes one byte of what the peer sends.
import { test } from "vitest";
import { duel } from "./harness/duel.js";
import { outcomeOfFlip } from "./harness/flips.js";
import { CELLS } from "./harness/modes.js";
import { byField, wirePositions, withoutRepeats } from "./harness/positions.js";
import { thinned } from "./harness/thinning.js";
import { earnedBy, expectEnd } from "./harness/verdict.js";
import { flipped } from "./scripted/bytes.js";

// The same byte can matter differently: a changed hello may be served, declined or retried.
function circumstances({ mode }, { scene }) {
  const { name, key } = scene.item;
  if (name === "ClientHello") {
    return mode.hello;
  }
  return key.level === "plaintext" ? [mode.family, mode.hides, scene.isSkipping] : scene.isSkipping;
}

const rows = thinned(byField(withoutRepeats(CELLS, wirePositions, circumstances)), 3);

test.each(rows)("%s", (_, cell, positions) => {
  const { mode, role, honest } = cell;
  for (const at of positions) {
    const run = duel(mode, role, {
      wire: (bytes, n) => [n === at.flight ? flipped(bytes, at.offset) : bytes],
    });
    const outcome = outcomeOfFlip(at, cell);
    const earned = earnedBy(outcome === "closed" ? honest().link.sent : at.scene.before, mode);
    const keysDiffer = at.scene.item.key.level === "plaintext";
    expectEnd(run, outcome, { ...earned, keysDiffer }, `byte ${at.index}`);
  }
});
