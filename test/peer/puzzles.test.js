// The protocol's section 10.
import { describe, expect, test } from "vitest";
import { duel } from "./harness/duel.js";
import { DIFFICULTY, LOADED } from "./harness/modes/puzzle.js";
import { CERTIFICATES, EXTERNAL, PUZZLE, RESUMED, SCK } from "./harness/modes.js";
import { all, editing, SERVED, withExtensions, withShare } from "./harness/plans.js";
import { earnedBy, expectEnd } from "./harness/verdict.js";
import { TIME } from "./harness/world.js";
import { EMPTY, join } from "./scripted/bytes.js";
import { decodeMessage } from "./scripted/messages.js";
import { difficultyOf, firstNonce, puzzleCookie, solve, zeroBits } from "./scripted/puzzle.js";

const SECOND = "SecondClientHello";
const pauses = (run, name) => run.ofType("pause").filter(({ question }) => question === name);

describe("a client", () => {
  const run = (...plans) => duel(PUZZLE, "client", all(...plans));

  test("has a fresh x in its second hello", () => {
    const [first, second] = run().link.received.map(({ extensions }) => extensions?.identity_share);
    expect(second.keyExchange).not.toEqual(first.keyExchange);
  });

  test.each([1, 7, 9, 13])("solves a puzzle of %i bits, which is its cap", (puzzle) => {
    expectEnd(run({ endpoint: { maxPuzzleDifficulty: puzzle }, peer: { puzzle } }), "closed", SERVED.client);
  });

  test.each([
    [9, 8],
    [1, 0],
    [23, undefined],
    [127, 40],
  ])("does no work on %i bits with a cap of %s", (puzzle, maxPuzzleDifficulty) => {
    const result = run({ endpoint: { maxPuzzleDifficulty }, peer: { puzzle } });
    expectEnd(result, "handshake_failure");
    expect(result.error).toMatchObject({ code: "puzzle-too-hard", retryable: true });
    expect(pauses(result, "solve")).toEqual([]);
  });

  test.each([
    [128, { code: "puzzle-too-hard" }],
    [135, { code: "overloaded", retryAfterMs: 7000 }],
    [255, { code: "overloaded", retryAfterMs: 127_000 }],
  ])("takes a difficulty of %i as advice on when to come back", (puzzle, error) => {
    const result = run({ peer: { puzzle } });
    expectEnd(result, "handshake_failure");
    expect(result.error).toMatchObject({ ...error, retryable: true });
  });

  test.each([SCK.retry, CERTIFICATES, RESUMED.lost, RESUMED.offload])(
    "solves one beside the retry of $name",
    (mode) => {
      const result = duel(mode, "client", { peer: { puzzle: DIFFICULTY } });
      expectEnd(result, "closed", SERVED.client);
      expect(result.endpoint.handshake).toMatchObject(mode.handshake);
    },
  );

  test.each([
    ["has another mark", join("itls2 puzzle", [8], "rest")],
    ["ends at the mark", join("itls1 puzzle")],
  ])("only echoes a cookie that %s", (_, value) => {
    const result = duel(SCK.retry, "client", withExtensions("HelloRetryRequest", { cookie: { value } }));
    expectEnd(result, "closed", SERVED.client);
    expect(result.link.received[1].extensions.cookie).toEqual({ value });
    expect(result.link.received[1].extensions).not.toHaveProperty("puzzle_solution");
  });
});

describe("a server", () => {
  const run = (...plans) => duel(PUZZLE, "server", all(...plans));
  const answering = (isWanted) =>
    editing(SECOND, ({ extensions: { cookie, puzzle_solution: solution } }) => {
      solution.nonce = firstNonce((nonce) => isWanted(zeroBits(cookie.value, nonce)));
    });

  function expectRefusedCheaply(result, outcome = "illegal_parameter") {
    expectEnd(result, outcome);
    expect(pauses(result, "work")).toEqual([]);
  }

  test("states its difficulty, and takes a solution with exactly that many bits", () => {
    const result = run(answering((bits) => bits === DIFFICULTY));
    expectEnd(result, "closed", SERVED.server);
    expect(difficultyOf(result.link.received[0].extensions.cookie.value)).toBe(DIFFICULTY);
    expect(pauses(result, "work")).toMatchObject([{ proof: "ticket-or-puzzle" }]);
  });

  test("refuses a solution that is one bit short", () => {
    expectRefusedCheaply(run(answering((bits) => bits === DIFFICULTY - 1)));
  });

  test.each([0, 7, 9])("refuses a nonce of %i bytes", (size) => {
    expectRefusedCheaply(
      run(withExtensions(SECOND, { puzzle_solution: Buffer.alloc(size) })),
      "decode_error",
    );
  });

  test("serves a client that only echoes the cookie, as unproven", () => {
    const result = run(withExtensions(SECOND, { puzzle_solution: undefined }));
    expectEnd(result, "closed", SERVED.server);
    expect(pauses(result, "work")).toMatchObject([{ proof: "none" }]);
  });

  test("refuses a second hello without the cookie", () => {
    expectRefusedCheaply(run(withExtensions(SECOND, { cookie: undefined })), [
      "illegal_parameter",
      "missing_extension",
    ]);
  });

  // With the same clock and randomness, another connection gets the same cookie.
  test("refuses a solution that it has seen", () => {
    expectRefusedCheaply(run({ spent: run().spent }));
  });

  test.each([
    ["with its difficulty lowered", (value) => join(value.subarray(0, 12), [1], value.subarray(13))],
    ["of the client's own making", () => puzzleCookie(1)],
    ["from another client's hello", () => run({ seed: "another" }).link.received[0].extensions.cookie.value],
  ])("refuses a solved cookie %s", (_, forge) => {
    const plan = editing(SECOND, ({ extensions }) => {
      const value = forge(extensions.cookie.value);
      Object.assign(extensions, { cookie: { value }, puzzle_solution: { nonce: solve(value) } });
    });
    expectRefusedCheaply(run(plan));
  });

  test.each([
    [59, "closed", SERVED.server],
    [61, "illegal_parameter", {}],
  ])("answers a solution after %i s with %s", (seconds, outcome, details) => {
    let time = TIME;
    const plan = editing(SECOND, () => {
      time += seconds;
    });
    expectEnd(run({ endpoint: { now: () => time * 1000 } }, plan), outcome, details);
  });

  test("refuses a second hello under another name", () => {
    expectRefusedCheaply(run(withShare(SECOND, { name: "sensor-18" })));
  });

  test("refuses early data in the second hello", () => {
    expectRefusedCheaply(
      run(withExtensions(SECOND, { early_data: EMPTY, early_key: { time: TIME, ticket: EMPTY } })),
    );
  });

  // It keeps nothing about a first hello, so to it a hello with its cookie is a second one.
  describe("given a cookie in a connection's first hello", () => {
    const solved = () => decodeMessage(run().link.sent[1].bytes).extensions;
    const presenting = ({ cookie, puzzle_solution }) =>
      withExtensions("ClientHello", { cookie, puzzle_solution });

    test("refuses one that it did not make", () => {
      const value = puzzleCookie(1);
      expectRefusedCheaply(run(presenting({ cookie: { value }, puzzle_solution: { nonce: solve(value) } })));
    });

    test("refuses its own, for another hello", () => {
      expectRefusedCheaply(run(presenting(solved()), { seed: "another" }));
    });

    test("refuses its own, whose solution it has seen", () => {
      expectRefusedCheaply(run(presenting(solved()), { spent: run().spent }));
    });

    test("otherwise goes on from the transcript in the cookie, which this client does not have", () => {
      const result = run(presenting(solved()));
      expectEnd(result, "bad_record_mac", { keysDiffer: true });
      expect(result.link.received[0].name).toBe("ServerHello");
    });
  });

  test("gives no credit for a solution in a first hello", () => {
    const result = duel(
      SCK.full,
      "server",
      withExtensions("ClientHello", { puzzle_solution: { nonce: Buffer.alloc(8) } }),
    );
    expectEnd(result, "closed", SERVED.server);
    expect(pauses(result, "work")).toMatchObject([{ proof: "none" }]);
  });

  test("sets the puzzle before it decodes a point", () => {
    const result = run(withShare("ClientHello", { keyExchange: Buffer.alloc(48) }));
    expect(result.link.received[0].extensions).toHaveProperty("cookie");
  });

  test.each([SCK.retry, SCK.declined, SCK.contact, CERTIFICATES, RESUMED.lost])(
    "sets one in $name",
    (mode) => {
      const result = duel(mode, "server", LOADED);
      expectEnd(result, "closed", SERVED.server);
      expect(difficultyOf(result.link.received[0].extensions.cookie.value)).toBe(DIFFICULTY);
    },
  );

  test.each([SCK.ticket, EXTERNAL.dhe, EXTERNAL.ke, RESUMED.compact, RESUMED.gateway, RESUMED.offload])(
    "sets none in $name",
    (mode) => {
      const result = duel(mode, "server", LOADED);
      expectEnd(result, "closed", earnedBy(result.link.sent, mode));
      expect(result.link.received[0].extensions).not.toHaveProperty("cookie");
    },
  );
});
