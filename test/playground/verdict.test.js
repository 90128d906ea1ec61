// The sentence that opens Race, from real races with no CPU time but what a test gives them.
import { expect, test } from "vitest";
import { linkOf, readQuery } from "../../playground/settings/settings.ts";
import { verdictOf } from "../../playground/views/race-verdict.ts";
import { runRaces } from "../../playground/worker/races.ts";

const STEADY = "link=lan&latency=100&clientSlowdown=0&serverSlowdown=0";

test.for([
  [
    `${STEADY}&contenders=tls-p256,itls-ticket`,
    /^iTLS \(ticket\) wins in 400 ms, 200 ms ahead of TLS 1.3 \(mutual P-256\), because it saves 1 round trip\.$/,
  ],
  [
    `${STEADY}&contenders=tls-p256,itls-full,itls-ticket`,
    /200 ms ahead of the fastest standard TLS here, TLS 1.3 \(mutual P-256\), because/,
  ],
  [`${STEADY}&bandwidth=10&contenders=tls-rsa,itls-full`, /^iTLS \(1-RTT\) wins .* sends fewer bytes\.$/],
  [
    "link=lan&clientSlowdown=1000&contenders=itls-full,tls-psk",
    /^TLS 1.3 \(PSK, 1-RTT\) wins .* computes less\.$/,
  ],
  [`${STEADY}&contenders=itls-full,tls-psk`, / tie at 600 ms\.$/],
  [`${STEADY}&contenders=itls-full.yuan-li`, /^iTLS \(1-RTT, yuan-li\) has its reply in 600 ms/],
  [
    `${STEADY}&bandwidth=0.1&mtu=127&contenders=tls-rsa,tls-psk`,
    /, and TLS 1.3 \(mutual RSA-3072\) had no reply/,
  ],
  [`${STEADY}&bandwidth=0.1&mtu=127&contenders=tls-rsa`, /^Nobody wins/],
])("%s", async ([query, sentence]) => {
  const { settings } = readQuery(query);
  const { lead } = await runRaces(
    settings,
    () => {},
    async () => {},
  );
  expect(verdictOf(lead, linkOf(settings).latencyMs)).toMatch(sentence);
});
