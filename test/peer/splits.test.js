// A carrier may split the records anywhere. With a fixed clock and randomness, not one byte or event may differ.
import { expect, test } from "vitest";
import { duel } from "./harness/duel.js";
import { CELLS } from "./harness/modes.js";
import { wirePositions, withoutRepeats } from "./harness/positions.js";
import { thinned } from "./harness/thinning.js";
import { chunks, hex } from "./scripted/bytes.js";

const summary = ({ outcome, output, events, delivered, leakedBlocks }) => ({
  outcome,
  output: hex(output),
  events: events.map(({ type, question }) => question ?? type),
  delivered,
  leakedBlocks,
});

test.each(thinned(CELLS, 3))("$title: byte by byte", ({ mode, role, honest }) => {
  expect(summary(duel(mode, role, { wire: (bytes) => chunks(bytes, 1) }))).toEqual(summary(honest()));
});

const cells = withoutRepeats(CELLS, wirePositions, (_, { scene }) => scene.isSkipping);

const withPositions = cells.filter(({ positions }) => positions.length > 0);

test.each(thinned(withPositions, 3))("$title: in two at each offset", (cell) => {
  const { mode, role, honest } = cell;
  // One connection tries one offset of each flight.
  const offsets = [];
  for (const { flight, offset } of cell.positions) {
    offsets[flight] = [...(offsets[flight] ?? []), offset];
  }
  for (let i = 0; offsets.some((each) => i < each.length); i++) {
    const cuts = offsets.map((each) => each[i] ?? 0);
    const wire = (bytes, n) => [bytes.subarray(0, cuts[n] ?? 0), bytes.subarray(cuts[n] ?? 0)];
    expect(summary(duel(mode, role, { wire })), `cut at ${cuts}`).toEqual(summary(honest()));
  }
});
