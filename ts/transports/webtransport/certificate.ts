// The certificate that HTTP/3 needs. It proves nothing to iTLS, which authenticates inside the session.

import { createHash, createPrivateKey, X509Certificate } from "node:crypto";
import { describe, ItlsError } from "../../errors.js";
import { checkOptions } from "../../util/options.js";
import { DAY_MS } from "../../util/time.js";

export interface WebTransportCertificate {
  /** PEM: the gateway's certificate, and then its intermediates. */
  cert: string | Uint8Array;
  /** PEM, not encrypted. */
  key: string | Uint8Array;
}

export interface ServedCertificate extends WebTransportCertificate {
  /** For the gateway's URL. */
  readonly hashes: readonly Uint8Array[];
  /** Only for one that the gateway made. */
  readonly renewal?: { isDue(): boolean; next(): ServedCertificate };
}

// Browsers accept a certificate by its hash only if it is ECDSA P-256, and valid for at most 14 days.
const LONGEST_LIFE_MS = 14 * DAY_MS;
const SERVICE_MS = 12 * DAY_MS;
// On each side of its service, for clients' clocks.
const MARGIN_MS = 0.9 * DAY_MS;

function hashOf(certificate: X509Certificate): Uint8Array {
  return createHash("sha256").update(certificate.raw).digest();
}

function needsHash(certificate: X509Certificate): boolean {
  const { publicKey, validFrom, validTo } = certificate;
  return (
    publicKey.asymmetricKeyDetails?.namedCurve === "prime256v1" &&
    Date.parse(validTo) - Date.parse(validFrom) <= LONGEST_LIFE_MS &&
    certificate.verify(publicKey)
  );
}

export function givenCertificate(given: WebTransportCertificate): ServedCertificate {
  checkOptions(given, ["cert", "key"], "A WebTransport certificate");
  try {
    const [cert, key] = [given.cert, given.key].map((pem) => Buffer.from(pem).toString()) as [string, string];
    const certificate = new X509Certificate(cert);
    if (!certificate.checkPrivateKey(createPrivateKey(key))) {
      throw new Error("the key is not the certificate's");
    }
    if (Date.parse(certificate.validTo) < Date.now()) {
      throw new Error(`it expired on ${certificate.validTo}`);
    }
    return { cert, key, hashes: needsHash(certificate) ? [hashOf(certificate)] : [] };
  } catch (cause) {
    throw new ItlsError(
      "invalid-certificate",
      `The WebTransport certificate cannot be used: ${describe(cause)}. Give cert and key as PEM, not as paths.`,
      { cause },
    );
  }
}

/** Each comes with its successor's hash, so a URL stays good for at least one whole term of service. */
export async function ownCertificate(): Promise<ServedCertificate> {
  const { selfSigned } = await import("./self-signed.js");
  const make = (from: number) =>
    selfSigned(new Date(from - MARGIN_MS), new Date(from + SERVICE_MS + MARGIN_MS));
  const serve = (from: number, present = make(from)): ServedCertificate => {
    const dueAt = from + SERVICE_MS;
    const successor = make(dueAt);
    // After a long sleep or a step of the clock, the successor is of no use either.
    const fits = (now: number): boolean => now >= dueAt && now < dueAt + SERVICE_MS;
    return {
      ...present,
      hashes: [present, successor].map(({ cert }) => hashOf(new X509Certificate(cert))),
      renewal: {
        isDue: () => Date.now() >= dueAt || Date.now() < from - MARGIN_MS,
        next: () => (fits(Date.now()) ? serve(dueAt, successor) : serve(Date.now())),
      },
    };
  };
  return serve(Date.now());
}
