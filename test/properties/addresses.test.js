import { isIP } from "node:net";
import fc from "fast-check";
import { expect } from "vitest";
import { addressMatcher, addressResolver } from "../../ts/transports/addresses.js";
import { property, unicode } from "./support.js";

const dotted = (number) => [24, 16, 8, 0].map((shift) => (number >>> shift) & 255).join(".");
const numbers = fc.nat(2 ** 32 - 1);
const proxies = fc.array(
  fc.nat(2 ** 24 - 1).map((number) => dotted(10 * 2 ** 24 + number)),
  { minLength: 1, maxLength: 4 },
);
const clients = fc
  .oneof(fc.ipV4(), fc.ipV6())
  .filter((address) => !/^10\.|ffff/i.test(address) && isIP(address));
const inventions = fc.array(fc.oneof(unicode(12), fc.ipV4(), fc.constantFrom("10.0.0.1", "[", ",")));
const withPort = (address) => (address.includes(":") ? `[${address}]:443` : `${address}:443`);

property(
  "nothing that a client writes in X-Forwarded-For changes its address",
  500,
  [inventions, clients, proxies, fc.boolean(), fc.boolean()],
  (invented, client, [nearest, ...others], hasPorts, isOneLine) => {
    const entries = [...invented, ...[client, ...others].map((hop) => (hasPorts ? withPort(hop) : hop))];
    const header = isOneLine ? entries.join(", ") : entries;
    expect(addressResolver("10.0.0.0/8")(`::ffff:${nearest}`, header)).toBe(client);
    expect(addressResolver(others.length + 1)(nearest, header)).toBe(client);
    expect(addressResolver("10.0.0.0/8")(client, header)).toBe(client);
    expect(addressResolver()(nearest, header)).toBe(nearest);
  },
);

property("whatever the header, the result is an address", 500, [inventions, fc.nat(32)], (invented, hops) => {
  expect(isIP(addressResolver(hops)("192.0.2.1", invented.join()))).not.toBe(0);
});

property(
  "a range holds the addresses that share its first bits",
  500,
  [numbers, fc.nat(32), fc.nat(31)],
  (base, bits, flipped) => {
    const matches = addressMatcher(`${dotted(base)}/${bits}`, "range");
    expect([matches(dotted(base)), matches(dotted(base ^ (1 << (31 - flipped))))]).toEqual([
      true,
      flipped >= bits,
    ]);
  },
);
