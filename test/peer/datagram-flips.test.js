// Someone on the path sends a changed copy of a datagram ahead of the true one, or the peer splits a message.
import { describe, test } from "vitest";
import { bodySize, inFragments } from "./harness/datagram-faults.js";
import { isPlaintext, messageScenesOf } from "./harness/faults.js";
import { DATAGRAM_CELLS } from "./harness/modes.js";
import { replacing } from "./harness/plans.js";
import { thinned } from "./harness/thinning.js";
import { expectEnd, expectServed } from "./harness/verdict.js";
import { flipped } from "./scripted/bytes.js";

// A plaintext record's, and a fragment's.
const HEADERS_SIZE = 13 + 12;

const SPOILED = [
  "stall",
  "illegal_parameter",
  "handshake_failure",
  "protocol_version",
  "missing_extension",
  "unknown_ca",
  "certificate_expired",
  "decrypt_error",
  "unknown_psk_identity",
  "no_application_protocol",
];

const offsets = (size) => Array.from({ length: size }, (_, at) => at);

// A server with one certificate has no need to look inside server_name.
const isMalformed = (path) => path.endsWith(".length") && !path.includes(".host.");

const fieldsOf = (item) => item.fields.slice(2).flatMap(({ path, bytes }) => [...bytes].map(() => path));

describe.each(DATAGRAM_CELLS)("$title", (cell) => {
  const isProtected = (bytes) => bytes[0] >> 5 === 1;
  const ahead = (copiesOf) => ({ wire: (flight) => flight.flatMap((bytes) => [...copiesOf(bytes), bytes]) });

  // Records that wait for a key have bounded room, which copies can fill. The sender's repeat then gets through.
  test("a flip in every byte of each protected datagram", () => {
    const flips = (bytes) =>
      isProtected(bytes) ? offsets(bytes.length).map((at) => flipped(bytes, at)) : [];
    expectServed(cell.run(ahead(flips)), cell);
  });

  test("each datagram cut off at every offset", () => {
    expectServed(cell.run(ahead((bytes) => offsets(bytes.length).map((at) => bytes.subarray(0, at)))), cell);
  });

  test("every message in fragments of one byte", () => {
    const bytewise = (item) =>
      inFragments(
        item,
        offsets(bodySize(item)).map((at) => [at, at + 1]),
      );
    expectServed(cell.run({ peer: { tamper: (item) => (item.fields ? bytewise(item) : undefined) } }), cell);
  });

  describe.each(thinned(messageScenesOf(cell), 2))("$item.name", ({ item }) => {
    const cuts = thinned(offsets(bodySize(item) + 1), bodySize(item) + 1);

    test("in two fragments at each offset, in either order", () => {
      for (const at of cuts) {
        const halves = [[0, at], [at]];
        const plan = replacing(item.name, (each) => inFragments(each, at % 2 ? halves : halves.reverse()));
        expectServed(cell.run(plan), cell, `cut at ${at}`);
      }
    });

    if (!isPlaintext(item)) {
      return;
    }
    const withFlip = (at) => ({
      wire: (flight, n) => (n === item.flight ? [flipped(flight[0], at), ...flight] : flight),
    });

    const inHeaders = thinned(offsets(HEADERS_SIZE), 12);
    const inBody = thinned([...fieldsOf(item).entries()], 48);

    test("a flip in each byte of its headers", () => {
      for (const at of inHeaders) {
        expectServed(cell.run(withFlip(at)), cell, `byte ${at}`);
      }
    });

    // Whoever puts a well-formed ClientHello or retry first can spoil the handshake, but gains nothing more.
    test("a flip in each byte of its body", () => {
      for (const [at, path] of inBody) {
        const run = cell.run(withFlip(HEADERS_SIZE + at));
        if (item.name === "ServerHello" || isMalformed(path) || run.outcome === "closed") {
          expectServed(run, cell, `${path}, byte ${at}`);
        } else {
          expectEnd(run, SPOILED, {}, `${path}, byte ${at}`);
        }
      }
    });
  });
});
