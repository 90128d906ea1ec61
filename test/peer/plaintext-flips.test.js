// One byte of a handshake message changes under the encryption, after the peer has hashed it.
import { test } from "vitest";
import { outcomeOfFlip } from "./harness/flips.js";
import { CELLS, DATAGRAM_CELLS } from "./harness/modes.js";
import { byField, plaintextPositions, withoutRepeats } from "./harness/positions.js";
import { thinned } from "./harness/thinning.js";
import { earnedBy, expectEnd } from "./harness/verdict.js";
import { flipped } from "./scripted/bytes.js";

// A Finished proves something different in each mode, so none of those is left out.
const circumstances = ({ mode }, { kind }) => (kind === "NewSessionTicket" ? "" : mode.name);

const rowsOf = (cells) => byField(withoutRepeats(cells, plaintextPositions, circumstances));

// On datagrams the length is the fragments', and is among the faults of datagram-faults.test.js.
const fields = rowsOf(DATAGRAM_CELLS).filter(([title]) => !title.endsWith("message.length"));
const onDatagrams = thinned(fields, 3).map(([title, cell, positions]) => [
  title,
  cell,
  thinned(positions, 64),
]);

test.each([...thinned(rowsOf(CELLS), 3), ...onDatagrams])("%s", (_, cell, positions) => {
  const { mode, honest } = cell;
  for (const at of positions) {
    const tamper = (item) =>
      item.name === at.kind
        ? [{ ...item, bytes: flipped(item.bytes, at.offset), hashed: item.bytes }]
        : undefined;
    const run = cell.run({ peer: { tamper } });
    const earned = earnedBy(run.outcome === "closed" ? honest().link.sent : at.scene.before, mode);
    expectEnd(run, outcomeOfFlip(at, cell), earned, `byte ${at.index}`);
  }
});
