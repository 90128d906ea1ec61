// Reaches a name that has both IPv4 and IPv6 addresses, as RFC 8305 has it. Node tries them in turn, and gives each
// but the last up after 250 ms, so on a slow link it fails whenever the last does. Here the first attempt goes on.
import type { LookupAddress } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import { firstToOpen } from "./client/race.js";
import type { Carrier } from "./connection/carrier.js";
import type { ItlsError } from "./errors.js";
import { unreachable } from "./transports/url.js";
import { unlessAborted } from "./util/async.js";

const HEAD_START_MS = 250;

export function hasHostName({ hostname }: URL): boolean {
  return hostname !== "" && !hostname.startsWith("[") && isIP(hostname) === 0;
}

async function addressesOf(url: URL): Promise<LookupAddress[]> {
  // Imported late, because that starts a resolver. The hints are those of `net.connect`.
  const { default: dns } = await import("node:dns");
  const hints = process.platform === "win32" ? 0 : dns.ADDRCONFIG;
  return new Promise((resolve, reject) =>
    dns.lookup(url.hostname, { all: true, hints }, (cause, found) =>
      cause ? reject(unreachable(url, cause)) : resolve(found),
    ),
  );
}

function lookupOf(addresses: LookupAddress[]): LookupFunction {
  const [{ address, family }] = addresses as [LookupAddress];
  return (_host, { all }, done) =>
    process.nextTick(() => (all ? done(null, addresses) : done(null, address, family)));
}

/** `dial` is called for each family that is tried, with a lookup that gives only its addresses. */
export async function dialEitherFamily(
  url: URL,
  signal: AbortSignal,
  dial: (lookup: LookupFunction) => Carrier | Promise<Carrier>,
): Promise<Carrier> {
  const found = await unlessAborted(addressesOf(url), signal);
  const families = [...new Set(found.map(({ family }) => family))];
  const lookups = families.map((each) => lookupOf(found.filter(({ family }) => family === each)));
  if (lookups.length === 1) {
    return dial(lookups[0] as LookupFunction);
  }
  return firstToOpen(lookups, dial, HEAD_START_MS, signal).catch((error: ItlsError) => {
    // A family that answered says more than one that could not be reached.
    const errors: ItlsError[] = error.cause instanceof AggregateError ? error.cause.errors : [error];
    throw errors.find(({ code }) => code !== "connect-failed") ?? errors[0];
  });
}
