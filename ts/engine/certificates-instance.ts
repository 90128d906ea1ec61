// The TypeScript side of wasm/certificates/certificates.h, and the passing of bytes in and out.
import { describe, ItlsError } from "../errors.js";
import type { Bytes } from "../util/bytes.js";
import { type Random, systemRandom } from "./engine.js";
import { faultError } from "./faults.js";

/** itls_cert_result, in order. */
export const RESULTS = [
  "OK",
  "OUT_OF_MEMORY",
  "REFUSED",
  "KEY_MALFORMED",
  "KEY_ENCRYPTED",
  "KEY_UNSUPPORTED",
  "KEY_MISMATCH",
  "CERTIFICATE_EXPIRED",
  "CERTIFICATE_NOT_YET_VALID",
  "CERTIFICATE_SELF_SIGNED",
  "CERTIFICATE_UNTRUSTED",
  "CERTIFICATE_WRONG_HOST",
  "CERTIFICATE_WRONG_PURPOSE",
  "CERTIFICATE_WEAK",
  "CERTIFICATE_INVALID",
] as const;

export type Result = Exclude<(typeof RESULTS)[number], "OUT_OF_MEMORY">;

export const SEED_SIZE = 32;
export const MAX_CHAIN = 10;

export interface Exports {
  readonly memory: { readonly buffer: ArrayBuffer };
  _initialize(): void;
  itls_cert_live_blocks(): number;
  itls_cert_init(seed: number): void;
  itls_cert_alloc(size: number): number;
  itls_cert_free(block: number): void;
  itls_cert_list_new(): number;
  itls_cert_list_add(list: number, der: number, size: number): number;
  itls_cert_list_free(list: number): void;
  itls_cert_verify_chain(
    chain: number,
    roots: number,
    role: number,
    host: number,
    hostSize: number,
    now: number,
    report: number,
  ): number;
  itls_cert_key_load(out: number, chain: number, der: number, size: number): number;
  itls_cert_key_scheme(key: number, index: number): number;
  itls_cert_key_free(key: number): void;
  itls_cert_sign(
    key: number,
    scheme: number,
    content: number,
    size: number,
    seed: number,
    out: number,
  ): number;
  itls_cert_verify_signature(
    leaf: number,
    leafSize: number,
    scheme: number,
    content: number,
    size: number,
    signature: number,
    signatureSize: number,
  ): number;
  itls_cert_p256_public(scalar: number, size: number, out: number): number;
  itls_cert_p256_shared(scalar: number, size: number, point: number, pointSize: number, out: number): number;
}

/** One use of the module. What it has put there is wiped and freed when it ends. */
export class Call {
  readonly exports: Exports;
  readonly #cleanups: (() => void)[] = [];

  private constructor(exports: Exports) {
    this.exports = exports;
  }

  /** The module imports nothing, so it never calls back, and calls may nest. */
  static run<T>(exports: Exports, action: (call: Call) => T): T {
    const call = new Call(exports);
    try {
      return action(call);
    } catch (cause) {
      throw cause instanceof ItlsError
        ? cause
        : new ItlsError("internal", `The certificate module failed: ${describe(cause)}`, { cause });
    } finally {
      for (const cleanup of call.#cleanups.reverse()) {
        cleanup();
      }
    }
  }

  atEnd(cleanup: () => void): void {
    this.#cleanups.push(cleanup);
  }

  allocated(pointer: number): number {
    if (pointer === 0) {
      throw faultError("OUT_OF_MEMORY");
    }
    return pointer;
  }

  result(code: number): Result {
    const name = RESULTS[code];
    if (name === "OUT_OF_MEMORY") {
      throw faultError(name);
    }
    return name as Result;
  }

  /** Zeroed space. */
  reserve(size: number): number {
    // A larger size would reach the module cut to 32 bits.
    const pointer = this.allocated(size < 2 ** 32 ? this.exports.itls_cert_alloc(size) : 0);
    this.atEnd(() => this.exports.itls_cert_free(pointer));
    return pointer;
  }

  /** Copies bytes in, as the pointer and size that C takes. */
  pass(bytes: Uint8Array): [number, number] {
    const pointer = this.reserve(bytes.length);
    this.#view(pointer, bytes.length).set(bytes);
    return [pointer, bytes.length];
  }

  seed(random: Random = systemRandom): number {
    const seed = new Uint8Array(SEED_SIZE);
    this.atEnd(() => seed.fill(0));
    random(seed);
    return this.pass(seed)[0];
  }

  word(pointer: number): number {
    return new DataView(this.exports.memory.buffer).getUint32(pointer >>> 0, true);
  }

  /** For a function that returns a result and fills an itls_cert_bytes. */
  fetch(fill: (out: number) => number): [Result, Bytes] {
    const out = this.reserve(8);
    this.atEnd(() => this.exports.itls_cert_free(this.word(out)));
    return [this.result(fill(out)), this.#view(this.word(out), this.word(out + 4)).slice()];
  }

  #view(pointer: number, size: number): Bytes {
    return new Uint8Array(this.exports.memory.buffer, pointer >>> 0, size);
  }
}

type Free = "itls_cert_list_free" | "itls_cert_key_free";

const forgotten = /* @__PURE__ */ new FinalizationRegistry<[Exports, Free, number]>(
  ([exports, free, pointer]) => exports[free](pointer),
);

/** Owns one object in the module. If it is never released, garbage collection releases it. */
export class Owned {
  readonly #exports: Exports;
  readonly #free: Free;
  #pointer: number;

  constructor(exports: Exports, free: Free, pointer: number) {
    this.#exports = exports;
    this.#free = free;
    this.#pointer = pointer;
    forgotten.register(this, [exports, free, pointer], this);
  }

  get pointer(): number {
    if (this.#pointer === 0) {
      throw new ItlsError("destroyed", "This certificate's private key has been released and erased.");
    }
    return this.#pointer;
  }

  release(): void {
    this.#exports[this.#free](this.#pointer);
    this.#pointer = 0;
    forgotten.unregister(this);
  }
}

/** @internal */
export async function instantiate(module: WebAssembly.Module): Promise<Exports> {
  const exports = (await WebAssembly.instantiate(module)).exports as unknown as Exports;
  exports._initialize();
  Call.run(exports, (call) => exports.itls_cert_init(call.seed()));
  return exports;
}
