// Plain TLS 1.3 with certificates (protocol section 7): its options, and the core's calls to the second module.
import type {
  CertificateInfo,
  CertificateModule,
  ChainCheck,
  Pem,
  Roots,
  Signer,
} from "../engine/certificates.js";
import type { CoreOptions } from "../engine/connection.js";
import type { CertificateHost, Random } from "../engine/engine.js";
import { loadCertificates, loadedCertificates } from "../engine/load.js";
import { invalidArgument } from "../errors.js";
import { type Bytes, concat, toUtf8 } from "../util/bytes.js";
import { checkOptions, flagOption, quote } from "../util/options.js";

export interface FallbackOptions {
  /** The host name or IP address that the server's certificate must be for. */
  servername: string;
  /** The trusted roots. Default: Node's, with `connect` in Node. Required elsewhere. */
  ca?: Pem | undefined;
  /** A client certificate, with its intermediates, for a server that asks for one. */
  cert?: Pem | undefined;
  key?: Pem | undefined;
  /** Sends an X25519 share at once: 36 more bytes in every hello, and a round trip less with a plain server. */
  keyShare?: boolean | undefined;
  /** RFC 8446, appendix D.4. Default true; it costs 76 bytes. */
  middleboxCompatibility?: boolean | undefined;
}

export interface CertificateOptions {
  /** The gateway's certificate, and then its intermediates. */
  cert: Pem;
  key: Pem;
  /** The roots for clients' certificates. Without it none is asked for. */
  ca?: Pem | undefined;
  /** Default true. With false, anyone can connect, as an anonymous peer. */
  requireClientCertificate?: boolean | undefined;
}

interface Material {
  readonly ca: Pem | undefined;
  readonly cert: Pem | undefined;
  readonly key: Pem | undefined;
}

interface Loaded {
  readonly module: CertificateModule;
  readonly roots: Roots | undefined;
  readonly signer: Signer | undefined;
  readonly core: CoreOptions;
}

type Expectation = Omit<ChainCheck, "nowSeconds">;

const MAX_CHAIN_SIZE = 60_000;

/** In ASCII, as certificates have it. */
function hostOf(servername: unknown): string {
  const text = typeof servername === "string" && !/[\s/\\?#@*%]/.test(servername) ? servername : "";
  try {
    return new URL(`https://${/^[^[].*:|^::/.test(text) ? `[${text}]` : text}:1`).hostname.replace(/\.$/, "");
  } catch {
    throw invalidArgument(
      `fallback.servername must be a host name or an IP address, not ${quote(servername)}.`,
    );
  }
}

function signerOptions(signer: Signer | undefined): CoreOptions["bytes"] {
  const entry = (der: Uint8Array): Uint8Array[] => [
    Uint8Array.of(der.length >> 16, der.length >> 8, der.length),
    der,
  ];
  const certificates = concat(signer?.chain.flatMap(entry) ?? []);
  if (certificates.length > MAX_CHAIN_SIZE) {
    throw invalidArgument(`cert is over ${MAX_CHAIN_SIZE} bytes. Pass the leaf and its intermediates alone.`);
  }
  return {
    certificates,
    "signature-schemes": Uint8Array.from(signer?.schemes.flatMap((id) => [id >> 8, id]) ?? []),
  };
}

/** One side's certificates and roots, read when they are first needed. */
export class PlainTls {
  readonly #material: Material;
  readonly #expected: Expectation;
  readonly #core: CoreOptions;
  #loaded: Loaded | undefined;

  private constructor(material: Material, expected: Expectation, core: CoreOptions) {
    if ((material.cert === undefined) !== (material.key === undefined)) {
      throw invalidArgument("cert and key go together.");
    }
    this.#material = material;
    this.#expected = expected;
    this.#core = core;
  }

  static forClient(options: FallbackOptions, defaultRoots: (() => Pem) | undefined): PlainTls {
    checkOptions(
      options,
      ["servername", "ca", "cert", "key", "keyShare", "middleboxCompatibility"],
      "fallback",
    );
    const host = hostOf(options.servername);
    const ca = options.ca ?? defaultRoots?.();
    if (ca === undefined) {
      throw invalidArgument("fallback needs ca, since there are no default roots here.");
    }
    // RFC 6066, section 3: an address is never sent as server_name.
    const isAddress = /^\[|^[\d.]+$/.test(host);
    return new PlainTls(
      { ca, cert: options.cert, key: options.key },
      { purpose: "server", host },
      {
        numbers: {
          "fill-key-share": flagOption(options.keyShare, "keyShare"),
          middlebox: flagOption(options.middleboxCompatibility, "middleboxCompatibility") ?? true,
        },
        bytes: { "server-name": isAddress ? undefined : toUtf8(host, "servername") },
      },
    );
  }

  static forServer(options: CertificateOptions): PlainTls {
    checkOptions(options, ["cert", "key", "ca", "requireClientCertificate"], "certificate");
    const { cert, key, ca } = options;
    const isRequired = flagOption(options.requireClientCertificate, "requireClientCertificate") ?? true;
    if (cert === undefined) {
      throw invalidArgument("certificate needs cert and key.");
    }
    if (isRequired && ca === undefined) {
      throw invalidArgument(
        "certificate needs ca, the roots of the clients' certificates. To let in anyone, as an anonymous peer, " +
          "set requireClientCertificate: false.",
      );
    }
    const numbers = { "client-certificate": Number(ca !== undefined) + Number(isRequired) };
    return new PlainTls({ ca, cert, key }, { purpose: "client" }, { numbers, bytes: {} });
  }

  async load(): Promise<void> {
    await loadCertificates();
    this.#open();
  }

  coreOptions(): CoreOptions {
    return this.#open().core;
  }

  newSession(now: () => number, random: Random | undefined): CertificateSession {
    return new CertificateSession(this.#open(), this.#expected, now, random);
  }

  /** Erases the private key. */
  release(): void {
    this.#loaded?.signer?.release();
  }

  #open(): Loaded {
    if (this.#loaded === undefined) {
      const module = loadedCertificates();
      const { ca, cert, key } = this.#material;
      const roots = ca === undefined ? undefined : module.roots(ca);
      const signer = cert === undefined || key === undefined ? undefined : module.signer(cert, key);
      const { numbers, bytes } = this.#core;
      const core = {
        numbers: { ...numbers, certificates: true, p256: true },
        bytes: { ...bytes, ...signerOptions(signer) },
      };
      this.#loaded = { module, roots, signer, core };
    }
    return this.#loaded;
  }
}

/** What one handshake asks of the certificate module. */
export class CertificateSession implements CertificateHost {
  /** Set once the chain has passed. The core shows it to nobody until the signature has too. */
  peer: CertificateInfo | undefined;
  /** Why it did not pass. */
  detail: string | undefined;
  readonly #loaded: Loaded;
  readonly #expected: Expectation;
  readonly #now: () => number;
  readonly #random: Random | undefined;

  constructor(loaded: Loaded, expected: Expectation, now: () => number, random: Random | undefined) {
    this.#loaded = loaded;
    this.#expected = expected;
    this.#now = now;
    this.#random = random;
  }

  verifyChain(chain: readonly Uint8Array[]): string | undefined {
    const { module, roots } = this.#loaded;
    const check = { ...this.#expected, nowSeconds: Math.floor(this.#now() / 1000) };
    const verdict = module.verifyChain(chain, roots as Roots, check);
    if ("fault" in verdict) {
      this.detail = `The verifier says: ${verdict.detail}.`;
      return verdict.fault;
    }
    this.peer = verdict.info;
    return undefined;
  }

  verifySignature(scheme: number, content: Bytes, signature: Bytes): boolean {
    return (
      this.peer !== undefined &&
      this.#loaded.module.verifySignature(this.peer.der, scheme, content, signature)
    );
  }

  sign(scheme: number, content: Bytes): Uint8Array {
    return (this.#loaded.signer as Signer).sign(scheme, content, this.#random);
  }
}
