import { describe, ItlsError, invalidArgument } from "../errors.js";
import { type Bytes, fromUtf8, NO_BYTES } from "../util/bytes.js";
import { Timer } from "../util/timer.js";
import { type Exports, SEALING_KEY_SIZE } from "./abi.js";
import { type Addon, FORGET_KEYS_MS } from "./addon.js";
import { type CoreEvent, readEvent } from "./events.js";
import { faultError } from "./faults.js";
import { StructReader } from "./struct.js";

/** Fills its argument with unpredictable bytes. */
export type Random = (bytes: Bytes) => unknown;

/** AES-GCM from the host, which is many times faster than the module's on large records. */
export interface HostAead {
  /** The smallest record worth the trip out of the module. */
  readonly fromSize: number;
  /** Encrypts `data` in place and fills `tag`. */
  seal(key: Bytes, nonce: Bytes, aad: Bytes, data: Bytes, tag: Bytes): void;
  /** Decrypts `data` in place. Returns false if the tag is wrong. */
  open(key: Bytes, nonce: Bytes, aad: Bytes, data: Bytes, tag: Bytes): boolean;
}

/** What plain TLS needs beside the core. */
export interface CertificateHost {
  /** The name of a fault, if the chain is refused. Its leaf is first, and its bytes may be kept. */
  verifyChain(chain: readonly Bytes[]): string | undefined;
  verifySignature(scheme: number, content: Bytes, signature: Bytes): boolean;
  sign(scheme: number, content: Bytes): Uint8Array;
}

/** Each gives undefined for a scalar or a point that is not valid. */
export interface P256Host {
  p256Public(scalar: Bytes): Uint8Array | undefined;
  p256Shared(scalar: Bytes, point: Bytes): Uint8Array | undefined;
}

export interface MlKemHost {
  /** Runs a function of wasm/crypto/ml_kem.h, on arguments that are in the core's memory. */
  run(
    operation: "generate" | "encapsulate" | "decapsulate",
    core: Pick<Engine, "view">,
    pointers: readonly number[],
  ): boolean;
}

/** What the module may call during one call into it. All bytes are views of its memory, gone on return. */
export interface Host {
  readonly random?: Random | undefined;
  readonly aead?: HostAead | undefined;
  readonly certificates?: CertificateHost | undefined;
  readonly p256?: P256Host | undefined;
  readonly mlKem?: MlKemHost | undefined;
  onEvent?(event: CoreEvent): void;
}

/** The most bytes that one call takes in. */
const SCRATCH_SIZE = 128 * 1024;

const NO_HOST: Host = {};
const NONCE_SIZE = 12;
const TAG_SIZE = 16;
const X25519_SIZE = 32;
const P256_SCALAR_SIZE = 32;
const P256_POINT_SIZE = 65;

export function systemRandom(bytes: Bytes): void {
  crypto.getRandomValues(bytes);
}

export function newSealingKey(): Bytes {
  const key = new Uint8Array(SEALING_KEY_SIZE);
  systemRandom(key);
  return key;
}

/** One instance of the module, and the passing of bytes in and out of it. */
export class Engine {
  /** A WebAssembly.Module, from which a thread makes an instance of its own. */
  readonly module: object;
  /** Runs the agreement jobs and X25519, if there is one. */
  addon: Addon | undefined;
  readonly #forgetting = new Timer("background");
  #exports!: Exports;
  #memory: Bytes = new Uint8Array(0);
  #words: DataView = new DataView(this.#memory.buffer);
  #scratch = 0;
  #scratchUsed = 0;
  #host: Host | undefined;
  #hostFailure: { error: unknown } | undefined;
  readonly faultNames: string[] = [];

  private constructor(module: object) {
    this.module = module;
  }

  /** @internal */
  static async instantiate(module: WebAssembly.Module): Promise<Engine> {
    const engine = new Engine(module);
    const instance = await WebAssembly.instantiate(module, engine.#imports(module));
    engine.#exports = instance.exports as unknown as Exports;
    engine.#exports._initialize();
    return engine;
  }

  /** What an addon's `format` must be. */
  get jobFormat(): string {
    const c = this.#exports;
    return `${c.itls_agreement_version()}/${c.itls_agreement_job_size()}/${c.itls_agreement_result_size()}`;
  }

  /** It comes before any other call. */
  start(addon: Addon | undefined): this {
    const exports = this.#exports;
    this.addon = addon;
    for (let name = exports.itls_fault_name(0); name !== 0; ) {
      const bytes = this.view(name, 64);
      this.faultNames.push(fromUtf8(bytes.subarray(0, bytes.indexOf(0))) as string);
      name = exports.itls_fault_name(this.faultNames.length);
    }
    this.check(exports.itls_init(Number(addon !== undefined)));
    this.#scratch = this.allocated(exports.itls_reserve(SCRATCH_SIZE));
    return this;
  }

  #imports(module: WebAssembly.Module): WebAssembly.Imports {
    const imports: Record<string, WebAssembly.ModuleImports> = {
      itls: {
        random: (out: number, size: number) =>
          this.#guard(() => {
            (this.#host?.random ?? systemRandom)(this.view(out, size));
            return true;
          }),
        event: (event: number) => this.#guard(() => this.#host?.onEvent?.(readEvent(this.struct(event)))),
        aes_gcm: (...args: Parameters<Engine["aesGcm"]>) => this.#guard(() => this.aesGcm(...args)),
        run_agreement: (job: number, result: number) => this.runAgreement(job, result),
        x25519: (scalar: number, point: number, out: number) => this.#x25519(scalar, point, out),
        ml_kem_generate: (...pointers: number[]) => this.#mlKem("generate", pointers),
        ml_kem_encapsulate: (...pointers: number[]) => this.#mlKem("encapsulate", pointers),
        ml_kem_decapsulate: (...pointers: number[]) => this.#mlKem("decapsulate", pointers),
        ...this.#certificateImports(),
      },
    };
    // The C library refers to system calls that the core never makes.
    for (const { module: from, name } of WebAssembly.Module.imports(module)) {
      imports[from] ??= {};
      imports[from][name] ??= () => {
        throw new Error(`The module called ${from}.${name}`);
      };
    }
    return imports;
  }

  #x25519(scalar: number, point: number, out: number): boolean {
    const addon = this.addon as Addon;
    const views = [this.view(scalar, X25519_SIZE), this.view(out, X25519_SIZE)] as const;
    return this.#guard(() =>
      point === 0 ? addon.x25519(...views) : addon.x25519(...views, this.view(point, X25519_SIZE)),
    );
  }

  #mlKem(operation: Parameters<MlKemHost["run"]>[0], pointers: number[]): boolean {
    const host = (): MlKemHost => this.#host?.mlKem as MlKemHost;
    return this.#guard(() => host().run(operation, this, pointers));
  }

  #certificateImports(): WebAssembly.ModuleImports {
    const host = (): CertificateHost => this.#host?.certificates as CertificateHost;
    const give = (out: number, capacity: number, bytes: Uint8Array = NO_BYTES): number => {
      this.view(out, capacity).set(bytes);
      bytes.fill(0);
      return bytes.length;
    };
    return {
      verify_chain: (list: number, length: number) => {
        const certificates = this.struct(list);
        const chain = Array.from({ length }, () => certificates.bytes().slice());
        return this.faultNumber(this.#guard(() => host().verifyChain(chain) ?? "OK") || "INTERNAL");
      },
      verify_signature: (scheme: number, content: number, size: number, signature: number, length: number) =>
        this.#guard(() =>
          host().verifySignature(scheme, this.view(content, size), this.view(signature, length)),
        ),
      sign: (scheme: number, content: number, size: number, out: number, capacity: number) =>
        this.#guard(() => give(out, capacity, host().sign(scheme, this.view(content, size)))),
      p256: (scalar: number, peer: number, out: number) =>
        this.#guard(() => {
          const module = this.#host?.p256 as P256Host;
          const own = this.view(scalar, P256_SCALAR_SIZE);
          const result =
            peer === 0 ? module.p256Public(own) : module.p256Shared(own, this.view(peer, P256_POINT_SIZE));
          return give(out, P256_POINT_SIZE, result) > 0;
        }),
    };
  }

  // An exception must not unwind through C, which would skip its clean-up. It is thrown when C has returned.
  #guard<T>(action: () => T): T | false {
    try {
      return action();
    } catch (error) {
      this.#hostFailure ??= { error };
      return false;
    }
  }

  private aesGcm(
    seal: number,
    key: number,
    keySize: number,
    nonce: number,
    aad: number,
    aadSize: number,
    data: number,
    size: number,
  ): boolean {
    const aead = this.#host?.aead as HostAead;
    const views = [
      this.view(key, keySize),
      this.view(nonce, NONCE_SIZE),
      this.view(aad, aadSize),
      this.view(data, size),
      this.view(data + size, TAG_SIZE),
    ] as const;
    if (seal) {
      aead.seal(...views);
      return true;
    }
    return aead.open(...views) === true;
  }

  /** During a call, runs a job that is in the module's memory. Returns its fault. */
  runAgreement(job: number, result: number): number {
    const [addon, c] = [this.addon, this.#exports];
    if (addon === undefined) {
      return c.itls_agreement_run(job, result);
    }
    // Erasing a key also does this, but a handshake that is under way has a copy of it.
    if (!this.#forgetting.isSet) {
      this.#forgetting.set(FORGET_KEYS_MS, () => addon.forgetKeys());
    }
    const views = [
      this.view(job, c.itls_agreement_job_size()),
      this.view(result, c.itls_agreement_result_size()),
    ] as const;
    const fault = this.faultNumber(this.#guard(() => addon.run(...views) ?? "OK") || "INTERNAL");
    return fault < 0 ? this.faultNumber("INTERNAL") : fault;
  }

  /** Runs `action` with the scratch space to itself, and wipes what it put there. */
  call<T>(action: (exports: Exports) => T, host: Host = NO_HOST): T {
    if (this.#host !== undefined) {
      throw new ItlsError("invalid-state", "itls was called from inside its own random or AEAD function.");
    }
    this.#host = host;
    try {
      const result = action(this.#exports);
      if (this.#hostFailure !== undefined) {
        throw this.#hostFailure.error;
      }
      return result;
    } catch (thrown) {
      const cause = this.#hostFailure === undefined ? thrown : this.#hostFailure.error;
      throw cause instanceof ItlsError
        ? cause
        : new ItlsError("internal", `The iTLS module failed: ${describe(cause)}`, { cause });
    } finally {
      if (this.#scratchUsed > 0) {
        this.#bytes.fill(0, this.#scratch, this.#scratch + this.#scratchUsed);
      }
      this.#scratchUsed = 0;
      this.#host = undefined;
      this.#hostFailure = undefined;
    }
  }

  // Growing the memory empties the old view.
  get #bytes(): Bytes {
    if (this.#memory.length === 0) {
      this.#memory = new Uint8Array(this.#exports.memory.buffer);
      this.#words = new DataView(this.#memory.buffer);
    }
    return this.#memory;
  }

  /** Valid until the next call into the module, whose memory may then grow. */
  view(pointer: number, size: number): Bytes {
    return this.#bytes.subarray(pointer >>> 0, (pointer >>> 0) + size);
  }

  /** Zeroed scratch space, for the rest of this call. */
  reserve(size: number): number {
    const offset = Math.ceil(this.#scratchUsed / 8) * 8;
    if (offset + size > SCRATCH_SIZE) {
      throw invalidArgument(`An argument of ${size} bytes is too large.`);
    }
    this.#scratchUsed = offset + size;
    return this.#scratch + offset;
  }

  /** Copies bytes in, as the pointer and size that C takes. */
  pass(bytes: Uint8Array): [number, number] {
    const pointer = this.reserve(bytes.length);
    this.#bytes.set(bytes, pointer);
    return [pointer, bytes.length];
  }

  /** Valid for as long as a view is. */
  struct(pointer: number): StructReader {
    return new StructReader(this.#bytes, this.#words, pointer);
  }

  word(pointer: number): number {
    return this.struct(pointer).word();
  }

  /** Copies 32-bit words in, and returns their address. */
  passWords(words: readonly number[]): number {
    const pointer = this.reserve(4 * words.length);
    // WebAssembly is little-endian, whatever the host is.
    const view = new DataView(this.#bytes.buffer, pointer >>> 0);
    for (let i = 0; i < words.length; i++) {
      view.setUint32(4 * i, words[i] as number, true);
    }
    return pointer;
  }

  /** For a function that returns a fault and puts a new object at its first argument. */
  create(make: (out: number) => number): number {
    const out = this.reserve(4);
    this.check(make(out));
    return this.word(out);
  }

  /** For a function that returns bytes and puts their size at its last argument. */
  fetch(get: (size: number) => number): Bytes {
    const size = this.reserve(4);
    const start = get(size) >>> 0;
    return this.#bytes.slice(start, start + this.word(size));
  }

  allocated(pointer: number): number {
    if (pointer === 0) {
      throw faultError("OUT_OF_MEMORY");
    }
    return pointer;
  }

  faultName(fault: number): string {
    return this.faultNames[fault] as string;
  }

  faultNumber(name: string): number {
    return this.faultNames.indexOf(name);
  }

  check(fault: number): void {
    if (fault !== 0) {
      throw faultError(this.faultName(fault));
    }
  }

  /** How many BLS12-381 operations have been done, mod 2^32. */
  get curveOperations(): number {
    return this.#exports.itls_curve_operations() >>> 0;
  }

  /** For finding leaks. */
  get liveBlocks(): number {
    return this.#exports.itls_live_blocks();
  }
}
