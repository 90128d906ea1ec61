// How long a link keeps a client waiting.
import { type LinkModel, otherSide, type Side } from "../link.js";
import { LIMIT_MS, race } from "../race.js";
import type { Step } from "../recording.js";
import { sum } from "../statistics.js";
import type { Shape } from "./pair.js";

const SEEDS = 200;
/** The rest have had timeout upon timeout, and would decide the mean by luck. */
const KEPT_SHARE = 0.9;
const TCP_HEADERS = 52;

/** From the first SYN to the reply, in the emulator and without CPU time: a trimmed mean over seeds. */
export function replyMs({ flights, flightsToReply }: Shape, link: LinkModel): number {
  const written = { client: 0, server: 0 };
  const steps = [...flights.slice(0, flightsToReply), 0].map((size, i): Step => {
    const side: Side = i % 2 === 0 ? "client" : "server";
    written[side] += size;
    const milestones = i === 0 ? (["start"] as const) : i === flightsToReply ? (["reply"] as const) : [];
    return { side, after: written[otherSide(side)], cpuMs: 0, output: new Uint8Array(size), milestones };
  });
  return typicalMs(link, SEEDS, (seed) => race({ steps, stretches: [] }, { link, seed }).firstReplyMs);
}

function typicalMs({ loss, jitterMs }: LinkModel, seeds: number, timeAt: (seed: number) => number): number {
  const length = loss > 0 || jitterMs > 0 ? seeds : 1;
  const times = Array.from({ length }, (_, i) => Math.min(timeAt(i + 1), LIMIT_MS));
  const kept = times.sort((a, b) => a - b).slice(0, Math.ceil(KEPT_SHARE * length));
  return sum(kept) / kept.length;
}

/** The time that these bytes take to send, with each lost one sent again. */
export function airMs(bytes: number, { bitsPerSecond, loss }: LinkModel): number {
  return (bytes * 8000) / bitsPerSecond / (1 - loss);
}

/** With the headers of the packets that it fills. */
export function inPackets(bytes: number, { mtu }: LinkModel): number {
  return bytes + TCP_HEADERS * Math.ceil(bytes / (mtu - TCP_HEADERS));
}
