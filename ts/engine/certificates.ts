// The certificate module. Reach this file only through import(), so that it stays a chunk of its own.
//
// Once loaded it is synchronous and never calls the core, so the core's host functions may call it.

import { invalidArgument } from "../errors.js";
import { type Bytes, fromUtf8 } from "../util/bytes.js";
import { webGlobal } from "../util/globals.js";
import { ROLES } from "./abi.js";
import { gzippedModule } from "./certificates-embedded.js";
import { Call, type Exports, instantiate, MAX_CHAIN, Owned, type Result } from "./certificates-instance.js";
import {
  certificatesIn,
  invalidCertificate,
  KEY_FAULTS,
  type Part,
  type Pem,
  partsOf,
  privateKeyIn,
  sameParts,
  wipeParts,
} from "./certificates-pem.js";
import type { Random } from "./engine.js";
import { loadModule } from "./precompiled.js";

export type { Pem };

export type ChainFault = Extract<Result, `CERTIFICATE_${string}`>;

export interface ChainCheck {
  /** The role of the chain's holder. */
  readonly purpose: "server" | "client";
  /** A DNS name in ASCII, or an IP address. Without it, no name is checked. */
  readonly host?: string | undefined;
  readonly nowSeconds: number;
}

export type ChainVerdict = { info: CertificateInfo } | { fault: ChainFault; detail: string };

export interface CertificateInfo {
  /** As in RFC 2253, with everything but printable ASCII escaped. */
  readonly subject: string;
  readonly issuer: string;
  readonly dnsNames: readonly string[];
  /** As Node's X509Certificate writes it. */
  readonly fingerprint256: string;
  readonly expiresAt: Date;
  readonly der: Uint8Array;
}

/** Trusted certificates. Garbage collection frees them. */
export interface Roots {
  readonly count: number;
}

/** A chain and its leaf's private key. */
export interface Signer {
  /** In DER, leaf first. */
  readonly chain: readonly Uint8Array[];
  /** TLS SignatureScheme values, best first. */
  readonly schemes: readonly number[];
  /** Calls `random` once, for a 32-byte seed. */
  sign(scheme: number, content: Uint8Array, random?: Random): Uint8Array;
  /** Erases the key now, instead of at garbage collection. */
  release(): void;
}

const CACHED_ROOTS = 16;
// The subject in a fault is the peer's to choose, and ends up in logs.
const MAX_QUOTED_SUBJECT = 200;

function fieldsOf(report: Bytes): Bytes[] {
  const fields: Bytes[] = [];
  for (let at = 0; at < report.length; ) {
    const end = at + 4 + new DataView(report.buffer).getUint32(at);
    fields.push(report.slice(at + 4, end));
    at = end;
  }
  return fields;
}

function textOf(field: Bytes): string {
  return fromUtf8(field) as string;
}

function infoOf(report: Bytes, leaf: Uint8Array): CertificateInfo {
  const [subject, issuer, hash, expiry, ...names] = fieldsOf(report) as [
    Bytes,
    Bytes,
    Bytes,
    Bytes,
    ...Bytes[],
  ];
  return {
    subject: textOf(subject),
    issuer: textOf(issuer),
    dnsNames: names.map(textOf),
    fingerprint256: Array.from(hash, (byte) => byte.toString(16).padStart(2, "0").toUpperCase()).join(":"),
    expiresAt: new Date(Number(new DataView(expiry.buffer).getBigInt64(0)) * 1000),
    der: new Uint8Array(leaf),
  };
}

function detailOf(report: Bytes): string {
  const [reason, subject] = fieldsOf(report).map(textOf) as [string, string?];
  if (!subject) {
    return reason;
  }
  return `${reason} (${subject.slice(0, MAX_QUOTED_SUBJECT)}${subject.length > MAX_QUOTED_SUBJECT ? "..." : ""})`;
}

/** A certificate's names have neither a URL's brackets around an IPv6 address nor a final dot. */
function hostBytes(host: string): Uint8Array {
  return new (webGlobal("TextEncoder"))().encode(host.replace(/^\[(.*:.*)\]$/, "$1").replace(/\.$/, ""));
}

function newList(call: Call): Owned {
  return new Owned(call.exports, "itls_cert_list_free", call.allocated(call.exports.itls_cert_list_new()));
}

function temporaryList(call: Call): Owned {
  const list = newList(call);
  call.atEnd(() => list.release());
  return list;
}

/** Stops at a certificate that cannot be read, and says which. */
function fill(call: Call, list: Owned, certificates: readonly Uint8Array[]): string | undefined {
  const add = (der: Uint8Array): Result =>
    call.result(call.exports.itls_cert_list_add(list.pointer, ...call.pass(der)));
  const bad = certificates.findIndex((der) => add(der) !== "OK");
  return bad < 0 ? undefined : `certificate ${bad + 1} of ${certificates.length} is not valid X.509 in DER`;
}

function fillOrThrow(call: Call, list: Owned, certificates: readonly Uint8Array[], option: string): void {
  const problem = fill(call, list, certificates);
  if (problem !== undefined) {
    throw invalidCertificate(option, `cannot be read: ${problem}`);
  }
}

class KeySigner implements Signer {
  readonly chain: readonly Uint8Array[];
  readonly schemes: readonly number[];
  readonly #exports: Exports;
  readonly #key: Owned;

  constructor(exports: Exports, chain: readonly Uint8Array[], key: number) {
    this.#exports = exports;
    this.#key = new Owned(exports, "itls_cert_key_free", key);
    const schemes: number[] = [];
    for (let next = exports.itls_cert_key_scheme(key, 0); next !== 0; ) {
      schemes.push(next);
      next = exports.itls_cert_key_scheme(key, schemes.length);
    }
    this.chain = chain;
    this.schemes = schemes;
  }

  sign(scheme: number, content: Uint8Array, random?: Random): Uint8Array {
    return Call.run(this.#exports, (call) => {
      // First, since `random` is the application's code and could release the key.
      const seed = call.seed(random);
      const [result, signature] = call.fetch((out) =>
        call.exports.itls_cert_sign(this.#key.pointer, scheme, ...call.pass(content), seed, out),
      );
      if (result !== "OK") {
        throw invalidArgument(`This key cannot sign with the signature scheme ${scheme}.`);
      }
      return signature;
    });
  }

  release(): void {
    this.#key.release();
  }
}

export class CertificateModule {
  readonly #exports: Exports;
  readonly #lists = new WeakMap<Roots, Owned>();
  /** The most recently used first. */
  #cache: { parts: readonly Part[]; roots: Roots }[] = [];

  constructor(exports: Exports) {
    this.#exports = exports;
  }

  /** The same content gives the same object, without being parsed again. */
  roots(ca: Pem): Roots {
    const parts = partsOf(ca, "ca");
    const entry = this.#cache.find((cached) => sameParts(cached.parts, parts)) ?? {
      parts,
      roots: this.#parseRoots(certificatesIn(parts, "ca")),
    };
    this.#cache = [entry, ...this.#cache.filter((other) => other !== entry)].slice(0, CACHED_ROOTS);
    return entry.roots;
  }

  #parseRoots(certificates: readonly Uint8Array[]): Roots {
    return Call.run(this.#exports, (call) => {
      const list = newList(call);
      try {
        fillOrThrow(call, list, certificates, "ca");
      } catch (error) {
        list.release();
        throw error;
      }
      const roots = Object.freeze({ count: certificates.length });
      this.#lists.set(roots, list);
      return roots;
    });
  }

  /** `cert` has the leaf first. Only the key is judged: an expired or weak chain is the peer's to refuse. */
  signer(cert: Pem, key: Pem): Signer {
    const chain = certificatesIn(partsOf(cert, "cert"), "cert");
    return Call.run(this.#exports, (call) => {
      const list = temporaryList(call);
      fillOrThrow(call, list, chain, "cert");
      const parts = partsOf(key, "key");
      call.atEnd(() => wipeParts(parts));
      const der = privateKeyIn(parts, "key");
      call.atEnd(() => der.fill(0));
      const out = call.reserve(4);
      const result = call.result(call.exports.itls_cert_key_load(out, list.pointer, ...call.pass(der)));
      if (result !== "OK") {
        throw invalidCertificate("key", KEY_FAULTS[result as keyof typeof KEY_FAULTS]);
      }
      return new KeySigner(call.exports, chain, call.word(out));
    });
  }

  /** `chain` is in DER, leaf first. The rest may be in any order, and need not all be used. */
  verifyChain(chain: readonly Uint8Array[], roots: Roots, check: ChainCheck): ChainVerdict {
    const trusted = this.#lists.get(roots);
    const role = ROLES.indexOf(check.purpose);
    const now = Math.floor(check.nowSeconds);
    if (trusted === undefined || role < 0 || !Number.isSafeInteger(now)) {
      throw invalidArgument("Verifying a chain takes this module's roots, a purpose and a time in seconds.");
    }
    return Call.run(this.#exports, (call) => {
      const list = temporaryList(call);
      // One more than the limit is enough for the module to refuse the chain.
      const problem = fill(call, list, chain.slice(0, MAX_CHAIN + 1));
      if (problem !== undefined) {
        return { fault: "CERTIFICATE_INVALID", detail: problem };
      }
      const host: [number, number] = check.host === undefined ? [0, 0] : call.pass(hostBytes(check.host));
      const [result, report] = call.fetch((out) =>
        call.exports.itls_cert_verify_chain(list.pointer, trusted.pointer, role, ...host, now, out),
      );
      return result === "OK"
        ? { info: infoOf(report, chain[0] as Uint8Array) }
        : { fault: result as ChainFault, detail: detailOf(report) };
    });
  }

  /** False too when the scheme does not fit the leaf's key or its curve. */
  verifySignature(leaf: Uint8Array, scheme: number, content: Uint8Array, signature: Uint8Array): boolean {
    return Call.run(this.#exports, (call) => {
      const code = call.exports.itls_cert_verify_signature(
        ...call.pass(leaf),
        scheme,
        ...call.pass(content),
        ...call.pass(signature),
      );
      return call.result(code) === "OK";
    });
  }

  /** 65 bytes, uncompressed. Undefined unless the scalar has 32 bytes and is in range. */
  p256Public(scalar: Uint8Array): Uint8Array | undefined {
    return this.#derive((call, out) => call.exports.itls_cert_p256_public(...call.pass(scalar), out));
  }

  /** 32 bytes, which the caller wipes. Undefined unless the point is uncompressed and on the curve. */
  p256Shared(scalar: Uint8Array, point: Uint8Array): Uint8Array | undefined {
    return this.#derive((call, out) =>
      call.exports.itls_cert_p256_shared(...call.pass(scalar), ...call.pass(point), out),
    );
  }

  #derive(derive: (call: Call, out: number) => number): Uint8Array | undefined {
    const [result, bytes] = Call.run(this.#exports, (call) => call.fetch((out) => derive(call, out)));
    return result === "OK" ? bytes : undefined;
  }

  /** For finding leaks. */
  get liveBlocks(): number {
    return this.#exports.itls_cert_live_blocks();
  }
}

let loading: Promise<CertificateModule> | undefined;

/** Loads the module on the first call. */
export function loadCertificateModule(): Promise<CertificateModule> {
  loading ??= loadModule("certificate", gzippedModule, instantiate).then(
    (exports) => new CertificateModule(exports),
    (error) => {
      loading = undefined;
      throw error;
    },
  );
  return loading;
}
