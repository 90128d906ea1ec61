// Recording runs real handshakes several times over, so each is made once.
import {
  type CarrierId,
  type ContenderId,
  cpuTimesOf,
  type Recording,
  type RecordOptions,
  record,
  type Script,
  scriptFor,
  withCpuTimes,
} from "itls/lab";

const MAX_KEPT = 200;
const kept = new Map<string, unknown>();

export async function cached<T>(key: unknown[], make: () => Promise<T>): Promise<T> {
  const text = JSON.stringify(key);
  if (!kept.has(text)) kept.set(text, await make());
  const value = kept.get(text) as T;
  // The Map's order is that of last use.
  kept.delete(text);
  kept.set(text, value);
  if (kept.size > MAX_KEPT) kept.delete(kept.keys().next().value as string);
  return value;
}

export interface Prepared {
  readonly recording: Recording;
  readonly script: Script;
  readonly cpuTimes: readonly number[];
}

/** With `fixed` times, if there is one for each step, and otherwise with this device's. */
export async function prepare(
  id: ContenderId,
  options: RecordOptions,
  carrier: CarrierId,
  fixed?: readonly number[],
): Promise<Prepared> {
  const measured = await cached(["record", id, options], () => record(id, options));
  // Measured times are rounded as in a URL, so that fixing them changes nothing.
  const cpuTimes = fixed?.length === measured.steps.length ? fixed : cpuTimesOf(measured);
  const recording = withCpuTimes(measured, cpuTimes);
  const script = await cached(["script", id, options, carrier, cpuTimes], () =>
    scriptFor(recording, carrier),
  );
  return { recording, script, cpuTimes };
}
