// URLs in error messages.
import { describe, type ItlsError, retryable } from "../errors.js";

/** Without credentials or a query, which may be secret. */
export function shownUrl(url: URL): string {
  return `${url.protocol}//${url.host}${url.pathname === "/" ? "" : url.pathname}`;
}

export function unreachable(url: URL, cause: unknown): ItlsError {
  return retryable(
    "connect-failed",
    `Cannot reach ${shownUrl(url)}: ${describe(cause)}. Is it running?`,
    cause,
  );
}
