// The TCP model against the eight latencies that the paper gives for 256 ms each way.
//
// At MTU 1,500 every flight fits the first window, so whatever exceeds one round trip is taken to be CPU time. At MTU
// 127 that time costs RSA a round trip, because the client idles past its timeout and its window restarts. Both
// certificate handshakes then still take one round trip less than in the paper, on the kernel as in the model.
import { expect, test } from "vitest";
import { paperFlights, paperScript } from "../../scripts/check-tcp/paper.mjs";
import { PAPER_SIZES, PAPER_VALUES, race } from "../../ts/lab/index.js";

const ROUND_TRIP_MS = 512;

const published = (contender, mtu) =>
  PAPER_VALUES.find((each) => each.figure === 5 && each.contender === contender && each.mtu === mtu).ms;

function modelled(contender, mtu, cpuMs) {
  const script = paperScript(contender, PAPER_SIZES[contender], { cpuMs });
  return race(script, { link: { mtu, latencyMs: ROUND_TRIP_MS / 2 } }).serverHandshakeMs;
}

test.for([
  ["itls-full", 569],
  ["tls-psk", 179],
  ["tls-rsa", 503],
  ["tls-p256", 169],
])("%s's flights add up to Table II, with a ClientHello of %i", ([contender, helloSize]) => {
  const sum = (sizes) => sizes.reduce((total, size) => total + size);
  const [hello, server, last] = paperFlights(contender, PAPER_SIZES[contender]).map(sum);
  expect({ hello, client: hello + last, server }).toEqual({ hello: helloSize, ...PAPER_SIZES[contender] });
});

test.for([
  ["itls-full", 1500],
  ["tls-psk", 1500],
  ["tls-p256", 1500],
  ["itls-full", 127],
  ["tls-psk", 127],
])("sizes alone bring %s at MTU %i within 15%", ([contender, mtu]) => {
  expect(Math.abs(modelled(contender, mtu, 0) / published(contender, mtu) - 1)).toBeLessThan(0.15);
});

test.for([
  ["tls-rsa", 1500, -18],
  ["tls-rsa", 127, -34],
  ["tls-p256", 127, -26],
])("sizes alone leave %s at MTU %i off by the documented %i%%", ([contender, mtu, percent]) => {
  expect(Math.round(100 * (modelled(contender, mtu, 0) / published(contender, mtu) - 1))).toBe(percent);
});

// The CPU time is an inference: what the paper measured beyond one round trip at MTU 1,500.
test.for([
  ["tls-rsa", 5],
  ["tls-p256", 3],
])(
  "with CPU time, %s at MTU 127 takes the kernel's %i round trips, one fewer than the paper",
  ([id, trips]) => {
    const cpuMs = published(id, 1500) - ROUND_TRIP_MS;
    expect(modelled(id, 127, cpuMs)).toBeCloseTo(trips * ROUND_TRIP_MS + cpuMs);
    expect(Math.floor(published(id, 127) / ROUND_TRIP_MS)).toBe(trips + 1);
  },
);
