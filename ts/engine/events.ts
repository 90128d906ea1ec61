// The tagged union of wasm/include/itls/events.h, which says what each event means. A test compares the two.
import { HELLO_PROOFS, LEVELS, MESSAGE_KINDS, SPEND_KINDS } from "./abi.js";
import type { StructReader } from "./struct.js";

// In the order of itls_event_type.
const READERS = [
  (c: StructReader) =>
    ({ type: "output", bytes: c.bytes(), pieces: c.word(), isRetransmission: c.flag() }) as const,
  () => ({ type: "open" }) as const,
  () => ({ type: "confirmed" }) as const,
  (c: StructReader) => ({ type: "message", kind: c.choice(MESSAGE_KINDS), size: c.word() }) as const,
  (c: StructReader) => ({ type: "data", bytes: c.bytes(), isEarly: c.flag() }) as const,
  (c: StructReader) => ({ type: "message-end", isEarly: c.flag() }) as const,
  () => ({ type: "peer-closed" }) as const,
  (c: StructReader) => ({ type: "peer-alert", alert: c.byte(), isAuthenticated: c.flag() }) as const,
  (c: StructReader) => ({ type: "alert-sent", alert: c.byte() }) as const,
  (c: StructReader) =>
    ({ type: "ticket", id: c.bytes(), state: c.bytes(), lifetimeSeconds: c.word() }) as const,
  (c: StructReader) => ({ type: "watermark", state: c.bytes() }) as const,
  (c: StructReader) => ({ type: "admit", canChallenge: c.flag() }) as const,
  (c: StructReader) => ({ type: "take-ticket", id: c.bytes() }) as const,
  (c: StructReader) => ({ type: "find-psk", identity: c.bytes() }) as const,
  (c: StructReader) =>
    ({
      type: "spend",
      kind: c.choice(SPEND_KINDS),
      id: c.bytes(),
      count: c.word(),
      lifetimeSeconds: c.word(),
    }) as const,
  (c: StructReader) => ({ type: "check-replay", share: c.bytes(), time: c.word() }) as const,
  (c: StructReader) => ({ type: "work", proof: c.choice(HELLO_PROOFS), solvedDifficulty: c.byte() }) as const,
  () => ({ type: "authorize" }) as const,
  (c: StructReader) => ({ type: "solve", difficulty: c.byte() }) as const,
  (c: StructReader) => ({ type: "authentic", isNewest: c.flag() }) as const,
  (c: StructReader) => ({ type: "unverified-failure", fault: c.word() }) as const,
  (c: StructReader) =>
    ({
      type: "timer",
      waitMs: c.word(),
      isPathProved: c.flag(),
      isSettled: c.flag(),
      hasEnded: c.flag(),
    }) as const,
  (c: StructReader) => ({ type: "key-log", line: c.bytes() }) as const,
  (c: StructReader) =>
    ({ type: "trace-message", bytes: c.bytes(), level: c.choice(LEVELS), isSent: c.flag() }) as const,
  (c: StructReader) => ({ type: "trace-field", name: c.bytes(), offset: c.word(), size: c.word() }) as const,
  (c: StructReader) =>
    ({
      type: "trace-record",
      level: c.choice(LEVELS),
      size: c.word(),
      contentType: c.byte(),
      isSent: c.flag(),
    }) as const,
  (c: StructReader) => ({ type: "agreement", job: c.bytes() }) as const,
];

/** Its bytes are views of the module's memory, which are gone when the handler returns. */
export type CoreEvent = ReturnType<(typeof READERS)[number]>;
export type CoreEventOf<Type extends CoreEvent["type"]> = Extract<CoreEvent, { type: Type }>;

export function readEvent(struct: StructReader): CoreEvent {
  return struct.choice(READERS)(struct);
}
