import { onTestFinished } from "vitest";
import { createOpener, createSealer, MemoryStore } from "../../ts/node.js";
import { gatewayKey, sensorKey } from "../support/fixtures.js";

export function newSealer(options = {}) {
  const sealer = createSealer({ credential: sensorKey, peer: "gateway", onWarning() {}, ...options });
  onTestFinished(() => sealer.close());
  return sealer;
}

/** On a store that may have been lost. */
export function waryOpener(options = {}) {
  const defaults = { credential: gatewayKey, store: new MemoryStore(), maxFailuresPerSecond: 1_000_000 };
  const opener = createOpener({ ...defaults, onWarning() {}, ...options });
  onTestFinished(() => opener.close());
  return opener;
}

export async function newOpener(options) {
  const opener = waryOpener(options);
  await opener.acceptEarlierMessages();
  return opener;
}

/** The message's data, or the code that it was refused with. */
export const outcome = (opener, packet) =>
  opener.open(packet).then(
    ({ data }) => data,
    ({ code }) => code,
  );

/** A clock that a test sets. */
export function clockAt(ms) {
  const clock = { ms, now: () => clock.ms };
  return clock;
}

/** A store whose methods a test can replace, through `faults`. */
export function faultyStore(inner = new MemoryStore()) {
  const store = { inner, faults: {} };
  for (const name of ["put", "peek", "take", "add"]) {
    store[name] = (...args) => (store.faults[name] ?? inner[name].bind(inner))(...args);
  }
  return store;
}

/** Feeds packets one by one. */
export async function feed(reader, packets, source) {
  const [segments, errors] = [[], []];
  for (const packet of packets) {
    await reader.read(packet, source).then(
      (segment) => segment && segments.push(segment),
      ({ code }) => errors.push(code),
    );
  }
  return { segments, errors, data: segments.flatMap(({ samples }) => samples.map(({ data }) => data)) };
}
