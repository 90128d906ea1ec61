// How long a link keeps a client waiting.
import { VirtualClock } from "../clock.js";
import { IP_AND_UDP_HEADERS, type LinkModel, Path } from "../link.js";
import { LIMIT_MS, race } from "../race.js";
import type { Step } from "../recording.js";
import { bySide, otherSide, type Side } from "../sides.js";
import { percentile, sum } from "../statistics.js";
import { TCP_HEADERS } from "../tcp.js";
import type { Shape } from "./pair.js";
import type { Delivery } from "./services.js";

const SEEDS = 200;
/** The rest have had timeout upon timeout, and would decide the mean by luck. */
const KEPT_SHARE = 0.9;
/** A record's and a handshake fragment's, for each datagram of a flight after its first. */
const FRAGMENT_HEADERS = 32;
/** The adaptive strategy's usual first timer, and how many expiries double it. */
export const USUAL_RTT_MS = 400;
const TRIES_PER_DOUBLING = 3;
const LONGEST_RTT_MS = 60_000;

const roomIn = ({ mtu }: LinkModel): number => mtu - IP_AND_UDP_HEADERS - FRAGMENT_HEADERS;
const senderOf = (flight: number): Side => (flight % 2 === 0 ? "client" : "server");

function overTcp(flights: readonly number[], link: LinkModel): (seed: number) => number {
  const written = { client: 0, server: 0 };
  const steps = [...flights, 0].map((size, i): Step => {
    const side = senderOf(i);
    written[side] += size;
    const milestones = i === 0 ? (["start"] as const) : i === flights.length ? (["reply"] as const) : [];
    return { side, after: written[otherSide(side)], cpuMs: 0, output: new Uint8Array(size), milestones };
  });
  return (seed) => race({ steps, stretches: [] }, { link, seed }).firstReplyMs;
}

/** The `rttMs` that outlasts the slowest flight and its answer, so that nothing is sent again needlessly. */
export function expectedRttMs(flights: readonly number[], link: LinkModel): number {
  const pairs = flights.map((bytes, i) => bytes + (flights[i + 1] ?? 0));
  const bytes = (Math.max(...pairs) * link.mtu) / roomIn(link);
  const ms = 2 * (link.latencyMs + link.jitterMs) + airMs(bytes, "datagrams", link);
  return Math.min(LONGEST_RTT_MS, Math.max(USUAL_RTT_MS, 100 * Math.ceil((1.1 * ms) / 100)));
}

/**
 * An estimate, since real Endpoints would redo their cryptography for each seed: a flight goes once the last has
 * all arrived, and a lost datagram is sent again at its timer.
 */
function overUdp(flights: readonly number[], link: LinkModel): (seed: number) => number {
  const [room, rttMs] = [roomIn(link), expectedRttMs(flights, link)];
  return (seed) => {
    const clock = new VirtualClock();
    const paths = bySide((side) => new Path(link, clock, seed, side));
    let replyAtMs = Infinity;
    function begin(flight: number): void {
      if (flight === flights.length) {
        replyAtMs = clock.nowMs;
        return;
      }
      const bytes = Math.max(1, (flights[flight] as number) - FRAGMENT_HEADERS);
      let missing = Math.ceil(bytes / room);
      const send = (size: number, tries: number): void => {
        const { lost, sentMs } = paths[senderOf(flight)].send(
          size,
          () => --missing === 0 && begin(flight + 1),
        );
        const timerMs = rttMs * 2 ** Math.floor(tries / TRIES_PER_DOUBLING);
        if (lost) {
          clock.at(sentMs + timerMs, () => send(size, tries + 1));
        }
      };
      for (let at = 0; at < bytes; at += room) {
        send(link.mtu - room + Math.min(room, bytes - at), 0);
      }
    }
    begin(0);
    clock.run(LIMIT_MS);
    return replyAtMs;
  };
}

/** For each seed, the time from the first packet until the last of the flights has arrived, without CPU time. */
function timesOf(flights: readonly number[], delivery: Delivery, link: LinkModel): number[] {
  const timeAt = (delivery === "stream" ? overTcp : overUdp)(flights, link);
  const length = link.loss > 0 || link.jitterMs > 0 ? SEEDS : 1;
  return Array.from({ length }, (_, i) => Math.min(timeAt(i + 1), LIMIT_MS));
}

/** The time within which 99 connections in 100 have exchanged all their flights, without CPU time. */
export function slowConnectionMs({ flights }: Shape, delivery: Delivery, link: LinkModel): number {
  return percentile(timesOf(flights, delivery, link), 99);
}

/** From the first packet to the reply, without CPU time: a trimmed mean over seeds. */
export function replyMs({ flights, flightsToReply }: Shape, delivery: Delivery, link: LinkModel): number {
  const times = timesOf(flights.slice(0, flightsToReply), delivery, link);
  const kept = times.sort((a, b) => a - b).slice(0, Math.ceil(KEPT_SHARE * times.length));
  return sum(kept) / kept.length;
}

/** The time that these bytes take to send. A stream sends again what is lost. */
export function airMs(bytes: number, delivery: Delivery, { bitsPerSecond, loss }: LinkModel): number {
  return (bytes * 8000) / bitsPerSecond / (delivery === "stream" ? 1 - loss : 1);
}

/** With the headers of the packets that it fills. */
export function inPackets(bytes: number, delivery: Delivery, { mtu }: LinkModel): number {
  const headers = delivery === "stream" ? TCP_HEADERS : IP_AND_UDP_HEADERS;
  return bytes + headers * Math.ceil(bytes / (mtu - headers));
}
