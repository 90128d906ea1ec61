// Every fault, in every handshake message, of every mode, against both roles, on datagrams.
import { describe, expect, test } from "vitest";
import { datagramFaults } from "./harness/datagram-faults.js";
import { messageScenesOf } from "./harness/faults.js";
import { DATAGRAM_CELLS } from "./harness/modes.js";
import { thinned } from "./harness/thinning.js";
import { earnedBy, expectEnd, expectServed } from "./harness/verdict.js";
import { CONTENT } from "./scripted/records.js";

describe.each(DATAGRAM_CELLS)("$title", (cell) => {
  const { mode, role, honest } = cell;
  const scenes = messageScenesOf(cell).map((scene) => ({ scene, message: scene.item.name }));
  const cases = scenes.flatMap((each) =>
    datagramFaults(each.scene, role).map((fault) => ({ ...each, ...fault })),
  );

  test.each(thinned(cases, 4))(
    "$message $name: $outcome",
    ({ scene, message, apply, outcome, intact, isHarmless }) => {
      const tamper = (item, link) => (item.name === message ? apply(item, link, scene) : undefined);
      const run = cell.run({ peer: { tamper } });
      const { before, item, after } = scene;
      if (isHarmless) {
        expectServed(run, cell);
      } else {
        const sound = outcome === "closed" ? [...before, ...after] : intact ? [...before, item] : before;
        expectEnd(run, outcome, earnedBy(sound, mode));
      }
    },
  );

  // What the network does, with no fault of the peer's. Nothing is promised of data after close_notify.
  const { records } = honest().link;
  const isHandshake = ({ items }) => items[0].type === CONTENT.handshake;
  const placeOf = ({ item }) => item.record - records.findIndex(({ flight }) => flight === item.flight);
  const changing = ({ item }, change) => ({
    wire: (flight, n) => (n === item.flight ? change(flight, placeOf({ item })) : flight),
  });

  test.each(thinned(scenes, 2))("$message is lost once", ({ scene }) => {
    expectServed(cell.run(changing(scene, (flight, at) => flight.toSpliced(at, 1))), cell);
  });

  const overtaken = scenes.filter(({ scene: { item, after } }) => after[0].flight === item.flight);

  test.each(thinned(overtaken, 2))("$message is overtaken by the next datagram", ({ scene }) => {
    const swap = (flight, at) => flight.toSpliced(at, 2, flight[at + 1], flight[at]);
    expectServed(cell.run(changing(scene, swap)), cell);
  });

  test("each flight's messages arrive in reverse", () => {
    function wire(flight, n) {
      const count = records.filter((each) => each.flight === n).findLastIndex(isHandshake) + 1;
      return [...flight.slice(0, count).reverse(), ...flight.slice(count)];
    }
    expectServed(cell.run({ wire }), cell);
  });

  test("each datagram is followed by all that came before it", () => {
    const past = [];
    function withReplays(bytes) {
      past.unshift(bytes);
      return [bytes, ...past];
    }
    const run = cell.run({ wire: (flight) => flight.flatMap(withReplays) });
    expectServed(run, cell);
    expect(run.ofType("ticket")).toHaveLength(mode.tickets[role]);
  });

  test("each flight arrives as one datagram", () => {
    expectServed(cell.run({ wire: (flight) => [Buffer.concat(flight)] }), cell);
  });
});
