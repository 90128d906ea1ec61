// Costs with no real timing in them.
import { loadEngine } from "../../ts/engine/load.js";
import { measureCosts } from "../../ts/lab/index.js";

const engine = await loadEngine();

/**
 * Each curve operation takes 100 ms, each reading 2 ms, and nothing else any time. The first step is short, so that
 * the stopwatch takes the clock for a fine one and repeats nothing.
 */
export function workClock() {
  let readings = 0;
  return () => 100 * engine.curveOperations + (readings++ === 0 ? 4 - 1 / 16 : 2 * readings);
}

export const GCM = "TLS_AES_128_GCM_SHA256";
export const CHACHA = "TLS_CHACHA20_POLY1305_SHA256";
export const CCM_8 = "TLS_AES_128_CCM_8_SHA256";

const NS_PER_BYTE = { [GCM]: 20, [CHACHA]: 4, [CCM_8]: 50 };

/** Round figures, in ms for the client and the server. The first pattern that matches holds. */
const TIMES = [
  [/psk-dhe/, 0.4, 0.4],
  [/psk/, 0.2, 0.2],
  [/resumed/, 0.5, 0.5],
  [/yuan-li/, 30, 20],
  [/full/, 10, 10],
  [/itls|idtls/, 20, 20],
  [/rsa.*server-only/, 1, 15],
  [/server-only/, 2, 1],
  [/rsa/, 16, 16],
  [/./, 3, 3],
];

/** Real sizes, with the round figures in place of the times. */
export async function knownCosts(options) {
  const costs = await measureCosts({ runs: 1, clock: workClock(), ...options });
  for (const each of costs.handshakes) {
    [, each.client.totalMs, each.server.totalMs] = TIMES.find(([pattern]) => pattern.test(each.id));
    for (const { ms } of each.suites) {
      Object.assign(ms, { client: each.client.totalMs, server: each.server.totalMs });
    }
  }
  for (const cipher of costs.ciphers) {
    cipher.seal = cipher.open = { perRecordUs: 3, perByteNs: NS_PER_BYTE[cipher.suite], r2: 1 };
  }
  for (const kind of costs.onePass) {
    const xMs = kind.id.endsWith("ephemeral") ? 2 : 0;
    const [messageMs, streamMs] = kind.streamBytes > 0 ? [0.01, 0.1 + xMs] : [0.1 + xMs, 0];
    kind.seal = kind.open = { perRecordUs: 1000 * messageMs, perByteNs: 4, r2: 1 };
    kind.streamMs = { client: streamMs, server: streamMs };
    kind.pairingMs = { client: 2, server: 2 };
  }
  return costs;
}
