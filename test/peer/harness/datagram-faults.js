// The columns of faults.js on datagrams, and those that only datagrams have.
//
// What needs none of the sender's keys may come from anyone. It is sent ahead of the true message, and must make
// no difference. What is authentic ends the connection as on a stream, except where OTHERWISE says.
import { chunks, EMPTY, flipped } from "../scripted/bytes.js";
import { FAULTS, isPlaintext, OPTIONAL } from "./faults.js";

const NEED_NO_KEY = ["under a key that nobody has", "under another of the connection's keys", "in plaintext"];

// A hello is not yet under any key. These leave it whole, so that the true one is among what they send.
const KEEP_THE_HELLO = /^repeated|^overtaken/;

const isFinished = ({ item }) => item.name === "Finished";
const endsFlight = ({ item, after }) => !after.some((each) => each.flight === item.flight && each.fields);

const OTHERWISE = {
  skipped: (scene) => {
    if (OPTIONAL.includes(scene.item.name)) {
      return "closed";
    }
    return isPlaintext(scene.item) || endsFlight(scene) ? "stall" : "unexpected_message";
  },
  // To a client that has finished, a record of the handshake says only that its own Finished was lost.
  "repeated in the next record": (scene, role) =>
    (isFinished(scene) && role === "client") || scene.item.name === "NewSessionTicket"
      ? "closed"
      : "unexpected_message",
  "cut off before its last byte": ({ item }) => (/Ticket/.test(item.name) ? "closed" : "stall"),
  "with a trailing byte in its record": () => "decode_error",
};

function columnFor(name, fault, scene, role) {
  const { item } = scene;
  const onStream = fault.outcome(scene);
  if (onStream === undefined) {
    return undefined;
  }
  // A client has no business with tickets under the handshake's key, and can tell who sent it.
  if (item.name === "ClientTicket" && name === "under another of the connection's keys") {
    return { apply: fault.apply, outcome: "unexpected_message" };
  }
  if (name !== "skipped" && (isPlaintext(item) || NEED_NO_KEY.includes(name))) {
    function apply(original, link) {
      const forged = fault.apply(original, link, scene).map((each) => ({ ...each, forged: true }));
      return [...forged.slice(0, KEEP_THE_HELLO.test(name) ? 1 : undefined), original];
    }
    return { apply, outcome: "closed", isHarmless: true };
  }
  const intact = name.startsWith("repeated");
  // The first is taken before the copy is looked at, so the keys that follow know nothing of the copy.
  const apply = (original, link) =>
    fault
      .apply(original, link, scene)
      .map((each, at) => (intact && at > 0 ? { ...each, hashed: EMPTY } : each));
  return { apply, intact, outcome: OTHERWISE[name]?.(scene, role) ?? onStream };
}

const part = (item, range, more) => ({ ...item, range, alone: true, ahead: -1, hashed: EMPTY, ...more });

/** The message in these fragments. Each is [from, to], and has any other changes third. */
export function inFragments(item, ranges) {
  const [first, ...rest] = ranges.map(([from, to, more]) => part(item, [from, to], more));
  return [{ ...first, ahead: undefined, hashed: item.bytes }, ...rest];
}

export const bodySize = (item) => item.bytes.length - 4;

const harmless = (apply) => ({ apply, outcome: "closed", isHarmless: true });

const OWN_FAULTS = {
  "sent twice under its number": harmless((item) => [item, part(item)]),
  "in overlapping fragments from its end to its start": harmless((item) => {
    const size = Math.max(1, bodySize(item) >> 4);
    const starts = chunks(item.bytes.subarray(4), size).map((_, at) => at * size);
    return inFragments(item, starts.map((from) => [from, from + size + 1]).reverse());
  }),
  "in fragments that disagree": {
    apply: (item) =>
      inFragments(item, [
        [0, 1, { bytes: flipped(item.bytes, 4) }],
        [0, bodySize(item)],
      ]),
    outcome: "illegal_parameter",
  },
};

/** Each has `apply`, `outcome`, and `intact` as in faults.js, or `isHarmless` if all must go as without it. */
export function datagramFaults(scene, role) {
  const shared = Object.entries(FAULTS).map(([name, fault]) => [name, columnFor(name, fault, scene, role)]);
  // Of two fragments of a hello the later stands.
  const own = Object.entries(OWN_FAULTS).map(([name, fault]) => [
    name,
    isPlaintext(scene.item) ? harmless(fault.apply) : fault,
  ]);
  return [...shared, ...own].filter(([, fault]) => fault).map(([name, fault]) => ({ name, ...fault }));
}
