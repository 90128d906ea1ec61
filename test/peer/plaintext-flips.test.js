// One byte of a handshake message changes under the encryption, after the peer has hashed it.
import { test } from "vitest";
import { duel } from "./harness/duel.js";
import { outcomeOfFlip } from "./harness/flips.js";
import { CELLS } from "./harness/modes.js";
import { byField, plaintextPositions, withoutRepeats } from "./harness/positions.js";
import { earnedBy, expectEnd } from "./harness/verdict.js";
import { flipped } from "./scripted/bytes.js";

// A Finished proves something different in each mode, so none of those is left out.
const circumstances = ({ mode }, { kind }) => (kind === "NewSessionTicket" ? "" : mode.name);

test.each(byField(withoutRepeats(CELLS, plaintextPositions, circumstances)))("%s", (_, cell, positions) => {
  const { mode, role, honest } = cell;
  for (const at of positions) {
    const tamper = (item) =>
      item.name === at.kind
        ? [{ ...item, bytes: flipped(item.bytes, at.offset), hashed: item.bytes }]
        : undefined;
    const run = duel(mode, role, { peer: { tamper } });
    const earned = earnedBy(run.outcome === "closed" ? honest().link.sent : at.scene.before, mode);
    expectEnd(run, outcomeOfFlip(at, cell), earned, `byte ${at.index}`);
  }
});
