// The columns of the matrix: ways to get one handshake message wrong, and what the specifications require.
//
// A fault is given a scene from the honest run: `item`, the items `after` it, and whether the Endpoint `isSkipping`
// declined early data when it arrives. `apply` returns what to send in the message's place. `outcome` gives what
// must follow, or nothing if the fault cannot be made there. With `intact`, the message itself arrives first.
import { bigEndian, EMPTY, join } from "../scripted/bytes.js";
import { frame } from "../scripted/framing.js";
import { SUITES } from "../scripted/key-schedule.js";
import { CONTENT, PLAINTEXT, TrafficKey } from "../scripted/records.js";

const isHandshake = ({ type }) => type === CONTENT.handshake;
const isRead = ({ type }) => type !== CONTENT.changeCipherSpec;
export const isPlaintext = ({ key }) => key.level === "plaintext";

/** What a record under another key than the Endpoint expects leads to. */
export function undecryptable({ item, isSkipping }) {
  if (isPlaintext(item)) {
    return "unexpected_message";
  }
  return isSkipping ? "stall" : "bad_record_mac";
}

/** What follows when the Endpoint still waits for this message, or for its end, and `rest` comes instead. */
export function starved(scene, rest = scene.after) {
  const { item } = scene;
  const [next] = rest.filter(({ flight }) => flight === item.flight);
  if (next === undefined) {
    return "stall";
  }
  return next.key === item.key ? "unexpected_message" : undecryptable(scene);
}

/** A Finished of the wrong length is malformed, and is also not the right one. */
export const malformed = ({ item }) =>
  item.name === "Finished" ? ["decode_error", "decrypt_error"] : ["decode_error"];

const withBody = (item, body) => ({ ...item, bytes: join([item.bytes[0]], bigEndian(body.length, 3), body) });
const sharesRecord = ({ item, after }) => after[0].record === item.record;
const hasBody = ({ item }) => item.bytes.length > 4;
const nextOther = ({ item, after }) =>
  after.find((each) => isHandshake(each) && each.bytes[0] !== item.bytes[0]);

function otherKey(item, link) {
  const levels = { early: "handshake", handshake: "application", application: "handshake" };
  const level = levels[item.key.level];
  return link.schedule.trafficSecret(link.role, level) === undefined
    ? link.keyOf(link.otherRole, item.key.level)
    : link.keyOf(link.role, level);
}

function repeated({ item }, isNewRecord) {
  switch (item.name) {
    case "NewSessionTicket":
      return "closed";
    case "Finished":
    case "EndOfEarlyData":
      return isNewRecord ? "bad_record_mac" : "unexpected_message";
    default:
      return "unexpected_message";
  }
}

export const OPTIONAL = ["NewSessionTicket", "ClientTicket", "CertificateRequest"];

/** Whether this is a first hello that is answered with a HelloRetryRequest. */
export const isRetried = ({ item, after }) =>
  item.name === "ClientHello" && after.some(({ name }) => name === "SecondClientHello");

export const FAULTS = {
  skipped: {
    apply: () => [],
    outcome: (scene) =>
      OPTIONAL.includes(scene.item.name) ? "closed" : starved(scene, scene.after.filter(isRead)),
  },
  "repeated in its record": {
    apply: (item) => [item, item],
    outcome: (scene) => repeated(scene, false),
  },
  "repeated in the next record": {
    intact: true,
    apply: (item) => [item, { ...item, alone: true, hashed: EMPTY }],
    // After a retry, the copy is a second hello that has not done as it was asked.
    outcome: (scene) =>
      isRetried(scene) ? ["illegal_parameter", "certificate_expired"] : repeated(scene, true),
  },
  "overtaken by the next message": {
    apply: (item, _link, scene) => [{ ...nextOther(scene), key: item.key }, item],
    outcome: (scene) => nextOther(scene) && "unexpected_message",
  },
  "overtaken by application data": {
    apply: (item) => [{ type: CONTENT.data, key: item.key, bytes: frame("text", "too soon") }, item],
    outcome: ({ item }) => (/plaintext|handshake/.test(item.key.level) ? "unexpected_message" : undefined),
  },
  "one byte short": {
    apply: (item) => [withBody(item, item.bytes.subarray(4, -1))],
    outcome: (scene) => (hasBody(scene) ? malformed(scene) : undefined),
  },
  empty: {
    apply: (item) => [withBody(item, [])],
    outcome: (scene) => (hasBody(scene) ? malformed(scene) : undefined),
  },
  "cut off before its last byte": {
    apply: (item) => [{ ...item, bytes: item.bytes.subarray(0, -1) }],
    // If the record goes on, the next message supplies the byte, and spoils a length or a value.
    outcome(scene) {
      if (!sharesRecord(scene)) {
        return starved({ ...scene, isSkipping: false });
      }
      return scene.item.name === "CertificateVerify"
        ? "decrypt_error"
        : ["decode_error", "illegal_parameter"];
    },
  },
  "with a trailing byte inside": {
    apply: (item) => [withBody(item, join(item.bytes.subarray(4), [0]))],
    outcome: malformed,
  },
  "with a trailing byte in its record": {
    apply: (item) => [{ ...item, bytes: join(item.bytes, [0]) }],
    // The byte begins another message. If the record goes on, that one has an absurd length as well as an
    // unknown type. After a retry the keys do not change, so the rest of it may be waited for.
    outcome(scene) {
      if (sharesRecord(scene)) {
        return ["unexpected_message", "illegal_parameter"];
      }
      return scene.item.name === "HelloRetryRequest" ? ["unexpected_message", "stall"] : "unexpected_message";
    },
  },
  "under a key that nobody has": {
    apply: (item) => [{ ...item, key: new TrafficKey(SUITES.get(0x1301), Buffer.alloc(32), "unknown") }],
    outcome: undecryptable,
  },
  "under another of the connection's keys": {
    apply: (item, link) => [{ ...item, key: otherKey(item, link) }],
    outcome: (scene) => (isPlaintext(scene.item) ? undefined : undecryptable(scene)),
  },
  "in plaintext": {
    apply: (item) => [{ ...item, key: PLAINTEXT }],
    outcome: ({ item }) => (isPlaintext(item) ? undefined : "unexpected_message"),
  },
};

/** One for each item that the peer sends in a cell's honest run. */
export function scenesOf({ mode, role, honest }) {
  const { sent } = honest().link;
  const declines = role === "server" && mode.handshake.earlyData === "declined";
  const firstReadable = sent.findIndex(({ key }) => key.level === "handshake");
  return sent.map((item, index) => ({
    item,
    before: sent.slice(0, index),
    after: sent.slice(index + 1),
    isSkipping: declines && index > 0 && index <= firstReadable,
  }));
}

export const messageScenesOf = (cell) => scenesOf(cell).filter(({ item }) => isHandshake(item));
