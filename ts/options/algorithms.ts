// The names of what a handshake can agree on.
import type { MODES, RESUMPTIONS } from "../engine/abi.js";
import { choiceOption } from "../util/options.js";

/** In the order of their code points, from 0x1301. */
export const SUITES = [
  "TLS_AES_128_GCM_SHA256",
  "TLS_AES_256_GCM_SHA384",
  "TLS_CHACHA20_POLY1305_SHA256",
  "TLS_AES_128_CCM_SHA256",
  "TLS_AES_128_CCM_8_SHA256",
] as const;
export const FIRST_SUITE_ID = 0x1301;

/** In the order of their code points, from 1. */
export const SCHEMES = ["sck", "yuan-li"] as const;

export type Suite = (typeof SUITES)[number];
export type Scheme = (typeof SCHEMES)[number];
export type Mode = (typeof MODES)[number];
export type ResumptionKind = Exclude<(typeof RESUMPTIONS)[number], "none">;

export function suiteId(suite: unknown, name: string): [number, number] {
  const id = FIRST_SUITE_ID + SUITES.indexOf(choiceOption(suite ?? null, name, SUITES) as Suite);
  return [id >> 8, id & 0xff];
}
