// Takes the armour off (RFC 7468). What is inside is AWS-LC's to read. AWS-LC's own PEM reader would bring
// every cipher with it, and refuses text that has been indented or wrapped again.
import { ItlsError } from "../errors.js";
import { type Bytes, equalBytes, fromBase64, viewOf } from "../util/bytes.js";
import { listOf } from "../util/options.js";
import { decodeText } from "../util/text.js";

/** PEM text or its bytes, with any number of blocks and any text around them; or one DER value. */
export type Pem = string | Uint8Array | readonly (string | Uint8Array)[];

/** PEM text, or a copy of one DER value. */
export type Part = string | Bytes;

interface Block {
  readonly label: string;
  readonly body: string;
}

const BEGIN = /-----BEGIN ([A-Z0-9 ]{1,40})-----/g;
const CERTIFICATE_LABELS = ["CERTIFICATE", "X509 CERTIFICATE"];
const KEY_LABELS = ["PRIVATE KEY", "EC PRIVATE KEY", "RSA PRIVATE KEY"];

export const KEY_FAULTS = {
  KEY_MALFORMED: "is not a valid PKCS #8, SEC 1 or PKCS #1 private key",
  KEY_ENCRYPTED: "is encrypted. Decrypt it first, for example with `openssl pkey`",
  KEY_UNSUPPORTED:
    "is of an unsupported type. Use ECDSA on P-256, P-384 or P-521, Ed25519, or RSA of up to 8192 bits",
  KEY_MISMATCH: "does not belong to the first certificate of `cert`, which must be the leaf",
} as const;

export function invalidCertificate(option: string, problem: string): ItlsError {
  return new ItlsError("invalid-certificate", `\`${option}\` ${problem}.`);
}

function partOf(value: unknown, option: string): Part {
  if (typeof value === "string") {
    return value;
  }
  const bytes = viewOf(value);
  if (bytes === undefined) {
    throw invalidCertificate(option, "must be PEM text, its bytes, DER bytes, or an array of those");
  }
  const [first, second = 0] = bytes;
  // A SEQUENCE's tag is also the digit 0. No UTF-8 text goes on as a long length does, and only a small key
  // has a short one.
  if (first === 0x30 && (second >= 0x80 || second === bytes.length - 2)) {
    return bytes.slice();
  }
  return decodeText(bytes);
}

export function partsOf(pem: Pem, option: string): Part[] {
  return Array.from(listOf<unknown>(pem), (value) => partOf(value, option));
}

export function sameParts(a: readonly Part[], b: readonly Part[]): boolean {
  const same = (x: Part, y: Part | undefined): boolean =>
    typeof x === "string" || typeof y === "string" ? x === y : equalBytes(x, y);
  return a.length === b.length && a.every((part, i) => same(part, b[i]));
}

/** Wipes what can be: a string stays until garbage collection. */
export function wipeParts(parts: readonly Part[]): void {
  for (const part of parts) {
    if (typeof part !== "string") {
      part.fill(0);
    }
  }
}

function blocksOf(text: string, option: string): Block[] {
  const starts = [...text.matchAll(BEGIN)];
  return starts.map((start, i) => {
    const label = start[1] as string;
    const rest = text.slice(start.index + start[0].length, starts[i + 1]?.index);
    const end = rest.indexOf(`-----END ${label}-----`);
    if (end < 0) {
      throw invalidCertificate(option, `is cut short: a ${label} block has no END line`);
    }
    return { label, body: rest.slice(0, end) };
  });
}

function decode({ label, body }: Block, option: string): Bytes {
  try {
    return fromBase64(body);
  } catch {
    throw invalidCertificate(option, `has a ${label} block that is not base64`);
  }
}

/** The DER values, and the blocks whose label is wanted. There is at least one. */
function select(
  parts: readonly Part[],
  option: string,
  what: string,
  isWanted: (label: string) => boolean,
): (Block | Bytes)[] {
  const all = parts.flatMap<Block | Bytes>((part) =>
    typeof part === "string" ? blocksOf(part, option) : [part],
  );
  const wanted = all.filter((item) => !("label" in item) || isWanted(item.label));
  if (wanted.length === 0) {
    const labels = [...new Set(all.map((item) => (item as Block).label))].join(", ");
    const hint = labels ? `, only: ${labels}` : ". It takes the content of a PEM or DER file, not its path";
    throw invalidCertificate(option, `holds no ${what}${hint}`);
  }
  return wanted;
}

export function certificatesIn(parts: readonly Part[], option: string): Bytes[] {
  const found = select(parts, option, "certificate", (label) => CERTIFICATE_LABELS.includes(label));
  return found.map((item) => ("label" in item ? decode(item, option) : item));
}

/** The caller wipes the result. */
export function privateKeyIn(parts: readonly Part[], option: string): Bytes {
  const found = select(parts, option, "private key", (label) => label.endsWith("PRIVATE KEY"));
  const [key] = found as [Block | Bytes];
  if (found.length > 1) {
    throw invalidCertificate(option, `holds ${found.length} private keys, and must hold one`);
  }
  if (!("label" in key)) {
    return key;
  }
  if (key.label === "ENCRYPTED PRIVATE KEY" || key.body.includes("Proc-Type: 4,ENCRYPTED")) {
    throw invalidCertificate(option, KEY_FAULTS.KEY_ENCRYPTED);
  }
  if (!KEY_LABELS.includes(key.label)) {
    throw invalidCertificate(option, KEY_FAULTS.KEY_UNSUPPORTED);
  }
  return decode(key, option);
}
