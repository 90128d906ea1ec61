// Two Endpoints on datagrams in virtual time, with a gateway's answers to the pauses.
import { onTestFinished } from "vitest";
import { VirtualClock } from "../../ts/lab/clock.js";
import { DatagramScene } from "../../ts/lab/datagram-scene.js";
import { Endpoint } from "../../ts/node.js";
import { gatewayKey, sensorKey } from "../support/fixtures.js";

export const SEALING_KEY = crypto.getRandomValues(new Uint8Array(36));
export const BAD_LINK = { mtu: 99, loss: 0.3, reorder: 0.2, duplicate: 0.1 };

/** What the two sides keep between connections. */
export function newMemory() {
  return { stored: new Map(), ticket: undefined };
}

/**
 * `client` and `server` are Endpoint options. `answer(pause, endpoint)` returns true if it has taken the pause
 * over. The server echoes a close, as an application would.
 */
export function scene({
  client = {},
  server = {},
  memory = newMemory(),
  mtu = 1200,
  psk,
  answer,
  ...link
} = {}) {
  const clock = new VirtualClock();
  const datagram = (own) => ({ mtu, clock: () => clock.nowMs, ...own });
  const named = client.psk || client.fallback ? {} : { credential: sensorKey, peer: "gateway" };
  const ends = {
    client: Endpoint.client({
      ...named,
      ticket: memory.ticket,
      ...client,
      datagram: datagram(client.datagram),
    }),
    server: Endpoint.server({
      credential: gatewayKey,
      sealingKeys: [SEALING_KEY],
      ...server,
      datagram: datagram({ address: "192.0.2.1:5684", ...server.datagram }),
    }),
  };
  onTestFinished(() => Object.values(ends).map((endpoint) => endpoint.destroy()));
  const events = { client: [], server: [] };
  const sent = [];

  function onEvent(side, event) {
    events[side].push({ ...event, atMs: clock.nowMs });
    const id = event.id?.join();
    if (event.type === "ticket" && side === "server") {
      memory.stored.set(id, event.state);
    } else if (event.type === "ticket") {
      memory.ticket = event.lifetimeSeconds > 0 ? event.state : undefined;
    } else if (event.type === "close" && self.answersClose) {
      ends[side].close();
    } else if (event.type === "pause" && !answer?.(event, ends[side])) {
      ends[side].proceed(event.question === "find-psk" ? psk : memory.stored.get(id));
      memory.stored.delete(id);
    }
  }

  const driver = new DatagramScene(clock, ends, {
    link: { latencyMs: (link.rttMs ?? 200) / 2, loss: link.loss ?? 0, bitsPerSecond: link.bitsPerSecond },
    seed: link.seed ?? 1,
    reorder: link.reorder ?? 0,
    duplicate: link.duplicate ?? 0,
    computeMs: { client: 0, server: 0 },
    onEvent,
    onSent: (from, sending) => sent.push({ from, atMs: clock.nowMs, ...sending }),
    tamper: (from, bytes) => self.tamper?.(from, bytes) ?? [bytes],
  });
  const self = {
    ...ends,
    clock,
    memory,
    sent,
    answersClose: true,
    tamper: link.tamper,
    of: (side, type) => events[side].filter((event) => event.type === type),
    errors: () => [...self.of("client", "error"), ...self.of("server", "error")].map(({ error }) => error),
    delivered: (side) => self.of(side, "message").map(({ message }) => message.data),
    sentBy: (side) => sent.filter(({ from }) => from === side).map(({ bytes }) => bytes),
    isConfirmed: () => self.of("client", "confirmed").length + self.of("server", "confirmed").length === 2,
    /** Until nothing more happens, or for this long. */
    run(forMs = 600_000) {
      driver.attend("client");
      driver.attend("server");
      const endMs = clock.nowMs + forMs;
      clock.run(endMs);
      clock.nowMs = endMs;
      return self;
    },
  };
  return self;
}
