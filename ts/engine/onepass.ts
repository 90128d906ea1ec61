// wasm/include/itls/onepass.h, as TypeScript sees it. A test compares the two.
import { type ErrorCode, type ItlsError, retryable } from "../errors.js";
import { type Bytes, concat } from "../util/bytes.js";
import { ROLES, type Role } from "./abi.js";
import type { Engine, Random } from "./engine.js";
import { faultError } from "./faults.js";
import { Handle } from "./handle.js";
import type { CoreCredential } from "./keys.js";

export const ID_SIZE = 16;
export const MAX_OVERHEAD_SIZE = 353;
export const MAX_MESSAGE_SIZE = 65_000;
export const MAX_SAMPLE_SIZE = 255;
export const SEGMENT_SAMPLES = 16;
export const STREAM_SEGMENTS = 256;
/** From the lowest bit. */
export const HEADER_FLAGS = ["text", "time", "ephemeral", "stream"] as const;
export const SAMPLE_KINDS = ["binary", "text", "flush", "end"] as const;
export const CLAIM_FIELDS = [
  "is_header",
  "has_tag",
  "body_at",
  "body_size",
  "flags",
  "authority_at",
  "epoch",
  "time",
  "name_at",
  "name_size",
  "kind",
  "segment",
  "position",
] as const;

const AUTHORITY_ID_SIZE = 8;

type FunctionName =
  | `onepass_${"claims" | "seal" | "open"}`
  | `pair_${"new" | "free"}`
  | `series_${"write" | "read" | "id" | "free"}`;
type Exports = Record<`itls_${FunctionName}`, (...args: number[]) => number>;

export type SampleKind = (typeof SAMPLE_KINDS)[number];
export type HeaderFlags = Record<(typeof HEADER_FLAGS)[number], boolean>;

/** Nothing in a packet is authenticated until it is opened. */
interface Packet {
  readonly bytes: Bytes;
  readonly bodyAt: number;
  readonly bodySize: number;
}

export interface HeaderPacket extends Packet {
  readonly isHeader: true;
  readonly flags: HeaderFlags;
  readonly authorityId: Bytes;
  readonly epoch: number;
  /** Unix seconds mod 2^32, if the flags say that there is one. */
  readonly time: number;
  readonly name: Bytes;
}

export interface SamplePacket extends Packet {
  readonly isHeader: false;
  readonly hasTag: boolean;
  readonly kind: SampleKind;
  readonly segment: number;
  readonly position: number;
}

const CHANGED = "was changed on the way";
const MEANINGS: Readonly<Record<string, readonly [ErrorCode, string]>> = {
  MALFORMED_MESSAGE: ["protocol-error", "This is not a one-pass packet, or not all of one. Check the path."],
  NO_COMMON_VERSION: ["protocol-error", "The packet is not of one-pass version 1. A newer itls may read it."],
  BAD_POINT: [
    "protocol-error",
    `The packet's X is not a valid point: the sender is faulty, or it ${CHANGED}.`,
  ],
  BAD_RECORD_MAC: [
    "authentication-failed",
    `The tag is wrong: the data is for another name, its sender lacks the key it claims, or it ${CHANGED}.`,
  ],
};

function errorFor(fault: string): ItlsError {
  const meaning = MEANINGS[fault];
  return meaning === undefined ? faultError(fault) : retryable(...meaning);
}

function check(engine: Engine, fault: number): 0 {
  if (fault !== 0) {
    throw errorFor(engine.faultName(fault));
  }
  return 0;
}

const own = (exports: object): Exports => exports as Exports;

/** For a function whose last two arguments take a packet and its size. */
function produce(engine: Engine, dataSize: number, write: (out: number, size: number) => unknown): Bytes {
  const [out, size] = [engine.reserve(dataSize + MAX_OVERHEAD_SIZE), engine.reserve(4)];
  write(out, size);
  return engine.view(out, engine.word(size)).slice();
}

/** Keeps a copy, so the caller may use its buffer again. */
export function parsePacket(engine: Engine, packet: Uint8Array): HeaderPacket | SamplePacket {
  if (packet.length > MAX_MESSAGE_SIZE + MAX_OVERHEAD_SIZE) {
    throw errorFor("MALFORMED_MESSAGE");
  }
  const bytes = new Uint8Array(packet);
  return engine.call((c) => {
    const out = engine.reserve(4 * CLAIM_FIELDS.length);
    check(engine, own(c).itls_onepass_claims(out, ...engine.pass(bytes)));
    const get = (field: (typeof CLAIM_FIELDS)[number]): number =>
      engine.word(out + 4 * CLAIM_FIELDS.indexOf(field));
    const part = (at: number, size: number): Bytes => bytes.subarray(at, at + size);
    const common = { bytes, bodyAt: get("body_at"), bodySize: get("body_size") };
    if (get("is_header") === 0) {
      const [hasTag, kind] = [get("has_tag") === 1, SAMPLE_KINDS[get("kind")] as SampleKind];
      return { ...common, isHeader: false, hasTag, kind, segment: get("segment"), position: get("position") };
    }
    const flags = HEADER_FLAGS.map((name, bit) => [name, ((get("flags") >> bit) & 1) === 1]);
    return {
      ...common,
      isHeader: true,
      flags: Object.fromEntries(flags),
      authorityId: part(get("authority_at"), AUTHORITY_ID_SIZE),
      epoch: get("epoch"),
      time: get("time"),
      name: part(get("name_at"), get("name_size")),
    };
  });
}

export class CoreSeries extends Handle {
  constructor(engine: Engine, pointer: number) {
    super(engine, pointer, (c, series) => own(c).itls_series_free(series));
  }

  id(): Bytes {
    return this.engine.call((c) => this.engine.view(own(c).itls_series_id(this.pointer), ID_SIZE).slice());
  }

  write(kind: SampleKind, withTag: boolean, sample: Uint8Array): Bytes {
    const { engine } = this;
    const how = [this.pointer, SAMPLE_KINDS.indexOf(kind), Number(withTag)];
    return engine.call((c) =>
      produce(engine, sample.length, (...out) =>
        check(engine, own(c).itls_series_write(...how, ...engine.pass(sample), ...out)),
      ),
    );
  }

  /** Each packet's plaintext. */
  read(packets: readonly SamplePacket[]): Bytes[] {
    const { engine } = this;
    const joined = concat(
      packets.flatMap(({ bytes }) => [Uint8Array.of(bytes.length >> 8, bytes.length), bytes]),
    );
    return engine.call((c) => {
      let [at, size] = engine.pass(joined);
      check(engine, own(c).itls_series_read(this.pointer, at, size));
      return packets.map(({ bytes, bodyAt, bodySize }) => {
        at += 2 + bytes.length;
        return engine.view(at - bytes.length + bodyAt, bodySize).slice();
      });
    });
  }
}

/** The caller releases the series. */
export interface WithSeries {
  readonly bytes: Bytes;
  readonly series: CoreSeries;
}

export class CorePair extends Handle {
  constructor(credential: CoreCredential, role: Role, epoch: number, peerName: Uint8Array) {
    const { engine } = credential;
    const pointer = engine.call((c) =>
      engine.create((out) =>
        own(c).itls_pair_new(out, credential.pointer, ROLES.indexOf(role), epoch, ...engine.pass(peerName)),
      ),
    );
    super(engine, pointer, (c, pair) => own(c).itls_pair_free(pair));
  }

  seal(flags: HeaderFlags, time: number, data: Uint8Array, random: Random | undefined): WithSeries {
    const { engine } = this;
    const bits = HEADER_FLAGS.reduce((all, name, bit) => all | (Number(flags[name]) << bit), 0);
    return engine.call(
      (c) => {
        const made = engine.reserve(4);
        const bytes = produce(engine, data.length, (...out) =>
          check(
            engine,
            own(c).itls_onepass_seal(made, this.pointer, bits, time, ...engine.pass(data), ...out),
          ),
        );
        return { bytes, series: new CoreSeries(engine, engine.word(made)) };
      },
      { random },
    );
  }

  open({ bytes, bodyAt, bodySize }: HeaderPacket): WithSeries {
    const { engine } = this;
    return engine.call((c) => {
      const [at, size] = engine.pass(bytes);
      const made = engine.create((out) =>
        check(engine, own(c).itls_onepass_open(out, this.pointer, at, size)),
      );
      return { bytes: engine.view(at + bodyAt, bodySize).slice(), series: new CoreSeries(engine, made) };
    });
  }
}
