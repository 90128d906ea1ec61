// Records that are too large, empty or out of place, under each key of every mode.
import { describe, expect, test } from "vitest";
import { isPlaintext, scenesOf } from "./harness/faults.js";
import { ALL_CELLS } from "./harness/modes.js";
import { saying } from "./harness/plans.js";
import { thinned } from "./harness/thinning.js";
import { earnedBy, expectEnd, expectServed } from "./harness/verdict.js";
import { EMPTY, join } from "./scripted/bytes.js";
import { CONTENT, MAX_CONTENT } from "./scripted/records.js";

const { alert, handshake } = CONTENT;
const STORM = 70;
const UNEXPECTED = "unexpected_message";

// The last is the outcome on datagrams, if it differs. There a record that is too long to be read is dropped.
const RECORDS = [
  ["an empty handshake record", { type: handshake, bytes: EMPTY }, UNEXPECTED],
  ["an empty alert", { type: alert, bytes: EMPTY }, ["decode_error", UNEXPECTED]],
  ["a record of no known type", { type: 99, bytes: join([1]) }, UNEXPECTED],
  [
    "a record one byte too long",
    { type: handshake, bytes: Buffer.alloc(MAX_CONTENT + 1) },
    "record_overflow",
  ],
  ["a record far too long", { type: handshake, bytes: Buffer.alloc(20_000) }, "record_overflow", "closed"],
];

describe.each(ALL_CELLS)("$title", (cell) => {
  const { mode, role, datagram, honest } = cell;
  const firstUnderEachKey = scenesOf(cell).filter(
    ({ item, before, isSkipping }) => !isSkipping && !before.some(({ key }) => key.level === item.key.level),
  );

  describe.each(firstUnderEachKey)("at the $item.key.level level", ({ item, before }) => {
    test.each(thinned(RECORDS, 5))("%s", (_, record, onStream, onDatagrams = onStream) => {
      const bad = { ...record, raw: true, forged: true, alone: true };
      const isFirst = (each, link) => each.key.level === item.key.level && !link.hasSent("bad record");
      const tamper = (each, link) =>
        isFirst(each, link)
          ? [
              { ...bad, name: "bad record", key: each.key },
              { ...each, alone: true },
            ]
          : undefined;
      const run = cell.run({ peer: { tamper } });
      if (datagram && (isPlaintext(item) || onDatagrams === "closed")) {
        expectServed(run, cell);
      } else {
        expectEnd(run, onStream, earnedBy(before, mode));
      }
    });
  });

  const upToFinished = () => {
    const { sent } = honest().link;
    return earnedBy(sent.slice(0, sent.findIndex(({ name }) => name === "Finished") + 1), mode);
  };

  // On datagrams each is acknowledged, which is how a byte stream pings there, and they cost no more than data.
  test.each(thinned([0, 1], 2))("a storm of KeyUpdates with request %i", (request) => {
    function storm(link) {
      for (let count = 0; count < STORM; count++) {
        link.updateKeys(request);
      }
    }
    const talk = saying(storm).peer.talk;
    const run = cell.run({ peer: { greet: undefined, talk } });
    const earned = upToFinished();
    expectEnd(run, datagram ? "closed" : UNEXPECTED, {
      ...earned,
      delivered: [...earned.delivered, ...(datagram ? ["ping"] : [])],
    });
    const answers = run.link.received.filter(({ name }) => name === "KeyUpdate");
    expect(answers.length).toBeLessThan(datagram ? 3 : STORM);
  });

  if (role === "server" && mode.handshake.earlyData === "accepted") {
    test("one byte of early data too many", () => {
      const limit = mode.handshake.mode === "psk" ? 1024 : MAX_CONTENT;
      // A kibibyte each, with a prefix of two bytes where there is one.
      const { isStream } = honest().link;
      const texts = Array(limit / 1024).fill("x".repeat(isStream ? 1024 : 1022));
      function send(link) {
        for (const text of texts) {
          link.sendText(text);
        }
        link.sendBytes([0]);
      }
      const { early } = mode.server(datagram).peer;
      expectEnd(cell.run({ peer: { early: { ...early, send } } }), UNEXPECTED, { delivered: texts });
    });
  }
});
