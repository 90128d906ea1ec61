// Who a client is on the network: address ranges, and X-Forwarded-For behind trusted proxies.
import type { LookupAddress } from "node:dns";
import { BlockList, isIP } from "node:net";
import { invalidArgument } from "../errors.js";
import { integerOption, listOf, quote } from "../util/options.js";
import { plainAddress } from "./port.js";

/** `true`: one proxy. A number: that many in a row. A list: those at these addresses or CIDR ranges. */
export type TrustProxy = boolean | number | string | readonly string[];

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIP(address) === 6 ? "ipv6" : "ipv4";
}

/** Over UDP only one address is tried, so both ends take IPv4 if the name has it. */
export async function resolveHost(host: string): Promise<LookupAddress> {
  // Imported late, because that starts a resolver.
  const { lookup } = await import("node:dns/promises");
  const found = await lookup(host.replace(/^\[|\]$/g, ""), { all: true });
  return found.find(({ family }) => family === 4) ?? (found[0] as LookupAddress);
}

export function addressMatcher(
  ranges: string | readonly string[],
  name: string,
): (address: string) => boolean {
  const list = new BlockList();
  for (const range of listOf(ranges)) {
    const [, address = "", bits] = /^([^/]*)(?:\/(\d{1,3}))?$/.exec(String(range)) ?? [];
    const width = isIP(address) === 6 ? 128 : 32;
    if (isIP(address) === 0 || Number(bits ?? 0) > width) {
      throw invalidArgument(
        `${name} takes IP addresses or ranges such as "10.0.0.0/8", not ${quote(range)}.`,
      );
    }
    list.addSubnet(address, Number(bits ?? width), familyOf(address));
  }
  return (address) => isIP(address) !== 0 && list.check(address, familyOf(address));
}

// Some proxies write a port as well.
function withoutPort(entry: string): string {
  return entry.replace(/^\[(.*)\](?::\d+)?$/, "$1").replace(/^([\d.]+):\d+$/, "$1");
}

/** Walks back from the nearest hop for as long as it is a trusted proxy. The rest is the client's to invent. */
export function addressResolver(
  trust: TrustProxy = false,
): (socketAddress: string | undefined, forwardedFor: string | string[] | undefined) => string | undefined {
  const isCount = typeof trust === "boolean" || typeof trust === "number";
  const hops = isCount ? (integerOption(Number(trust), "trustProxy", 0, 32) as number) : Infinity;
  const isProxy = isCount ? undefined : addressMatcher(trust, "trustProxy");
  return (socketAddress, forwardedFor) => {
    let address = plainAddress(socketAddress);
    const entries = listOf(forwardedFor).flatMap((line) => line.split(","));
    for (let hop = 0; hop < hops && (isProxy?.(address ?? "") ?? true); hop++) {
      const before = withoutPort(entries.pop()?.trim() ?? "");
      if (isIP(before) === 0) {
        break;
      }
      address = plainAddress(before);
    }
    return address;
  };
}
