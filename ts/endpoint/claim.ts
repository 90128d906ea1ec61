// Who a client said it was, for the report of a handshake that failed before its proof.
import type { CoreInfo } from "../engine/connection.js";
import { ItlsError } from "../errors.js";
import { toHex } from "../util/bytes.js";
import { printable } from "../util/options.js";
import { readName } from "./facts.js";

/**
 * Who a client's hello says it is. Anyone can claim anything, so use it only in logs. Control and invisible
 * characters are escaped.
 */
export interface Claim {
  readonly proved: false;
  /** Undefined if the hello held only resumption state or a PSK, or a hidden name that was not opened. */
  readonly name: string | undefined;
  /** Undefined if the authority is not one that this side knows. */
  readonly domain: string | undefined;
  /** The authority's id, as `itls inspect` shows it. */
  readonly authority: string | undefined;
  /** The first 255 characters of an external PSK's identity. */
  readonly pskIdentity: string | undefined;
}

/** Undefined if no hello has been read, or it named nobody. */
export function readClaim(info: CoreInfo, pskIdentity: string | undefined): Claim | undefined {
  const shown = (text: string | undefined): string | undefined =>
    text ? printable(text.slice(0, 255)) : undefined;
  const authority = toHex(info["claimed-authority"]) || undefined;
  if (authority === undefined && pskIdentity === undefined) {
    return undefined;
  }
  const { name, domain } = readName(info);
  return {
    proved: false,
    name: shown(name),
    domain: shown(domain),
    authority,
    pskIdentity: shown(pskIdentity),
  };
}

/** The same error, with a sentence that gives the claim. */
export function withClaim(error: ItlsError, { name, domain, authority, pskIdentity }: Claim): ItlsError {
  const parts = Object.entries({ name, domain, authority, "PSK identity": pskIdentity }).flatMap(
    ([label, text]) => (text === undefined ? [] : `${label} "${text.replaceAll('"', "\\u0022")}"`),
  );
  // A hidden hello to an unknown authority gets a retry. On datagrams, the alert that answers it is not believed.
  const isStranger = error.code === "timeout" && authority !== undefined && domain === undefined;
  return new ItlsError(
    isStranger ? "unknown-authority" : error.code,
    `${isStranger ? "The hello was for an authority that this gateway does not know." : error.message} The client claimed, unproved: ${parts.join(", ")}.`,
    error,
  );
}
