// Every fault, in every handshake message, of every mode, against both roles.
import { describe, test } from "vitest";
import { duel } from "./harness/duel.js";
import { FAULTS, messageScenesOf } from "./harness/faults.js";
import { CELLS } from "./harness/modes.js";
import { thinned } from "./harness/thinning.js";
import { earnedBy, expectEnd } from "./harness/verdict.js";

function casesOf(cell) {
  return messageScenesOf(cell)
    .flatMap((scene) => Object.entries(FAULTS).map(([name, fault]) => ({ scene, name, fault })))
    .map((each) => ({ ...each, message: each.scene.item.name, outcome: each.fault.outcome(each.scene) }))
    .filter(({ outcome }) => outcome !== undefined);
}

describe.each(CELLS)("$title", (cell) => {
  const { mode, role } = cell;

  test.each(thinned(casesOf(cell), 2))("$message $name: $outcome", ({ scene, fault, message, outcome }) => {
    const tamper = (item, link) => (item.name === message ? fault.apply(item, link, scene) : undefined);
    const { before, item, after } = scene;
    const sound = outcome === "closed" ? [...before, ...after] : fault.intact ? [...before, item] : before;
    expectEnd(duel(mode, role, { peer: { tamper } }), outcome, earnedBy(sound, mode));
  });
});
