import { describe, expect, test } from "vitest";
import { BAD_G1, BAD_G2, GOOD_SCALAR } from "./harness/bad-points.js";
import { duel } from "./harness/duel.js";
import { isPlaintext, isRetried, messageScenesOf } from "./harness/faults.js";
import { ALL_CELLS, SCK, YUAN_LI } from "./harness/modes.js";
import { forging, withShare } from "./harness/plans.js";
import { thinned } from "./harness/thinning.js";
import { PLANT } from "./harness/vectors.js";
import { earnedBy, expectEnd, expectServed } from "./harness/verdict.js";
import { EPOCH } from "./harness/world.js";
import { EMPTY, join } from "./scripted/bytes.js";
import { encode, P1, P2, publicClient, times } from "./scripted/curve.js";

const Y = encode(times(GOOD_SCALAR, P1));
const Y2 = encode(times(GOOD_SCALAR, P2));

const each = (points, slot, place) =>
  Object.entries(points).map(([name, bad]) => [`${slot} ${name}`, place(bad)]);

const UNRELATED = "made from two scalars";

const BAD_SHARES = {
  48: [...each(BAD_G1, "the point", (bad) => bad), ["a G2 point after it", join(Y, Y2)]],
  144: [
    ...each(BAD_G1, "the G1 point", (bad) => join(bad, Y2)),
    ...each(BAD_G2, "the G2 point", (bad) => join(Y, bad)),
    ["both at infinity", join(BAD_G1.infinity, BAD_G2.infinity)],
    [UNRELATED, join(Y, encode(P2))],
    ["in the other order", join(Y2, Y)],
    ["the G1 point alone", Y],
  ],
};

const shareSize = ({ item }) => item.fields.find(({ path }) => path.endsWith(".keyExchange"))?.bytes.length;

// A hello that is answered with a retry is never used for a key.
const isUsed = (scene) => shareSize(scene) !== undefined && !isRetried(scene);

const PLACES = ALL_CELLS.flatMap((cell) =>
  messageScenesOf(cell)
    .filter(isUsed)
    .map((scene) => [`${cell.title}: ${scene.item.name}`, cell, scene]),
);

describe.each(PLACES)("%s", (_, cell, scene) => {
  const planFor = (keyExchange) => withShare(scene.item.name, { keyExchange });
  const run = (keyExchange) => cell.run(planFor(keyExchange));
  const earned = earnedBy(scene.before, cell.mode);
  const isForgeable = cell.datagram && isPlaintext(scene.item);
  // A hidden hello's share has no length of its own, and its name opens only under the true share.
  const isSealed = scene.item.fields.some(({ path }) => path.endsWith(".sealed"));
  const badShares = BAD_SHARES[shareSize(scene)].filter(
    ([, share]) => !isSealed || share.length === Y.length,
  );

  test.each(thinned(badShares, cell.datagram ? 6 : 1))("%s", (name, share) => {
    const result = run(share);
    expectEnd(result, "illegal_parameter", earned);
    // The pairing check sends the same alert, and would hide a missing check of the G2 point.
    expect(result.error.message).toContain(name === UNRELATED ? "inconsistent share" : "bad point");
    if (isForgeable && cell.role === "client") {
      expectServed(cell.run(forging(planFor(share))), cell);
    }
  });

  test("no point at all", () => {
    expectEnd(run(EMPTY), [isForgeable ? "stall" : "decode_error", "illegal_parameter"], earned);
  });

  test("the share that the bad ones are made from passes as a share", () => {
    const { outcome } = run(join(Y, Y2).subarray(0, shareSize(scene)));
    expect(isSealed ? ["decrypt_error"] : ["closed", "bad_record_mac", "stall"]).toContain(outcome);
  });
});

describe("X = -C1", () => {
  const keyExchange = encode(publicClient(PLANT, EPOCH, "sensor-17").C1.negate());

  test.each([YUAN_LI.full, YUAN_LI.ticket])("makes K = 1 and is refused in $name", (mode) => {
    expectEnd(duel(mode, "server", withShare("ClientHello", { keyExchange })), "illegal_parameter");
  });

  test("is an ordinary point in sck", () => {
    const run = duel(SCK.full, "server", withShare("ClientHello", { keyExchange }));
    expectEnd(run, "bad_record_mac", { keysDiffer: true });
  });
});
