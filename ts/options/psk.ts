// External PSKs (RFC 8446, section 4.2.11), in the core's form.
import type { CoreOptions } from "../engine/connection.js";
import { invalidArgument } from "../errors.js";
import { concat, toUtf8, viewOf } from "../util/bytes.js";
import { checkOptions, choiceOption, flagOption, integerOption, listOf } from "../util/options.js";
import { SUITES, type Suite, suiteId } from "./algorithms.js";

// In the order of their bits.
const MODES = ["psk_ke", "psk_dhe_ke"] as const;

export type PskMode = (typeof MODES)[number];

export interface Psk {
  /** 16 to 255 random bytes. A password can be guessed from one recorded hello. */
  key: Uint8Array;
  /** Sets the key's hash, and protects its early data. Default TLS_AES_128_GCM_SHA256. */
  suite?: Suite | undefined;
  /** Default "psk_dhe_ke" alone. "psk_ke" saves X25519, and gives up forward secrecy. */
  modes?: readonly PskMode[] | undefined;
  /** In bytes. Default 0. Such data is not forward secret, and a recording of it can be delivered again. */
  maxEarlyData?: number | undefined;
}

export interface ClientPsk extends Psk {
  identity: string;
  /** Also offers P-256, which needs the certificate module. Default: true with `connect` in Node, else false. */
  p256?: boolean | undefined;
}

export const MAX_EARLY_DATA = 256 * 1024;
const MAX_IDENTITY_SIZE = 1024;

export function encodePsk(psk: Psk): Uint8Array {
  checkOptions(psk, ["identity", "p256", "key", "suite", "modes", "maxEarlyData"], "A PSK");
  const key = viewOf(psk.key);
  if (key === undefined || key.length < 16 || key.length > 255) {
    throw invalidArgument("A PSK's key must be 16 to 255 random bytes, not a string.");
  }
  const bitOf = (mode: unknown): number =>
    1 << MODES.indexOf(choiceOption(mode ?? null, "Each of modes", MODES) as PskMode);
  const modes = listOf(psk.modes ?? "psk_dhe_ke").reduce((bits, mode) => bits | bitOf(mode), 0);
  if (modes === 0) {
    throw invalidArgument("A PSK's modes must name at least one.");
  }
  const head = Uint8Array.of(
    ...suiteId(psk.suite ?? SUITES[0], "A PSK's suite"),
    modes,
    0,
    0,
    0,
    0,
    key.length,
  );
  new DataView(head.buffer).setUint32(
    3,
    integerOption(psk.maxEarlyData, "maxEarlyData", 0, MAX_EARLY_DATA) ?? 0,
  );
  return concat([head, key]);
}

export function clientPskOptions(
  psk: ClientPsk,
  p256ByDefault: boolean,
  suites: readonly Suite[] = SUITES,
): Partial<CoreOptions> {
  const encoded = encodePsk(psk);
  if (!listOf(suites).includes(psk.suite ?? SUITES[0])) {
    throw invalidArgument(`The PSK's suite, ${psk.suite ?? SUITES[0]}, is not in suites. Set psk.suite.`);
  }
  const identity = typeof psk.identity === "string" ? toUtf8(psk.identity, "identity") : undefined;
  if (identity === undefined || identity.length < 1 || identity.length > MAX_IDENTITY_SIZE) {
    throw invalidArgument(`A PSK's identity must be a string of 1 to ${MAX_IDENTITY_SIZE} bytes.`);
  }
  const hasGroups = listOf(psk.modes ?? "psk_dhe_ke").includes("psk_dhe_ke");
  return {
    numbers: { p256: (flagOption(psk.p256, "p256") ?? p256ByDefault) && hasGroups },
    bytes: { psk: encoded, "psk-identity": identity },
  };
}
