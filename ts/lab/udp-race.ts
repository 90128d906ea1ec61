// A contender in DTLS 1.3 over UDP. Its timers make what it sends depend on the link, so no recording can be played
// back: each race runs real Endpoints, and takes only its CPU times from the recording of the same handshake in TLS.

import { Endpoint } from "../endpoint/endpoint.js";
import type { EndpointEvent } from "../endpoint/events.js";
import type { Retransmission } from "../options/datagram.js";
import { checkOptions } from "../util/options.js";
import { VirtualClock } from "./clock.js";
import { type Cast, CONTENDERS, castFor } from "./contenders.js";
import { DatagramLink, IP_AND_UDP_HEADERS } from "./link.js";
import {
  LIMIT_MS,
  type Packet,
  packetsUntil,
  type Race,
  type RaceOptions,
  raceSettings,
  type Stop,
} from "./race.js";
import { seededBytes } from "./random.js";
import { exchangeOf, type Recording, type RecordOptions, type WireRecord } from "./recording.js";
import { otherSide, type Side } from "./sides.js";
import type { Exchange } from "./stage.js";
import { sum } from "./statistics.js";
import { asOnUdp } from "./udp.js";
import { UdpCapture } from "./udp-capture.js";

export interface DatagramScript {
  /** @internal */
  readonly cast: Cast;
  /** @internal */
  readonly exchange: Exchange;
  /** Of the same handshake in TLS. */
  readonly recording: Recording;
  /** @internal What an earlier connection left each side. */
  readonly memory: Partial<Record<Side, Uint8Array>>;
}

export interface DatagramRaceOptions extends RaceOptions {
  /** Default "adaptive". */
  retransmission?: Retransmission | undefined;
  /** The round trip that the Endpoints are told to expect. Default 400, as theirs. */
  rttMs?: number | undefined;
}

/** Times are from the client's start. */
export interface DatagramRace extends Race {
  /** With this race's records, but for repeats and ACKs. Its steps are the script's. */
  readonly recording: Recording;
}

/** Nothing repeats a lost message, so the client asks again as CoAP does (RFC 7252): after 2 s, 4 s and so on. */
const FIRST_REPEAT_MS = 2000;
const LONGEST_REPEAT_MS = 60_000;
/** A timer that is faster than the link fills its queue without end. */
const MAX_DATAGRAMS = 3000;
/** From this long, a side acknowledges before it computes, as a process that has learned it is slow does. */
const SLOW_MS = 200;

/** A side's CPU time: at its start, for the peer's hello, and for what comes after. */
function burstsOf({ steps }: Recording, side: Side, slowdown: number) {
  const own = steps.filter((step) => step.side === side);
  const first = side === "client" ? 1 : 0;
  const last = own.findIndex(({ output }, i) => i >= first && output.length > 0) + 1;
  const msIn = (from: number, to?: number): number =>
    slowdown * sum(own.slice(from, to).map(({ cpuMs }) => cpuMs));
  return { start: msIn(0, first), hello: msIn(first, last), after: msIn(last) };
}

function burstFor(side: Side, event: EndpointEvent): "hello" | "after" | undefined {
  if (event.type === "open" || (event.type === "pause" && event.question === "work")) {
    return "hello";
  }
  return event.type === (side === "client" ? "ticket" : "confirmed") ? "after" : undefined;
}

function play({ cast, exchange, recording, memory }: DatagramScript, options: DatagramRaceOptions) {
  const { link, seed, slowdowns } = raceSettings(options, "raceDatagrams", ["retransmission", "rttMs"]);
  const clock = new VirtualClock();
  const udp = new DatagramLink(link, clock, seed);
  const packets: Packet[] = [];
  const busy: Race["busy"][number][] = [];
  const records: WireRecord[] = [];
  const left: DatagramScript["memory"] = {};
  const reached: Record<string, number> = {};

  function host(side: Side) {
    const bursts = burstsOf(recording, side, slowdowns[side]);
    const capture = new UdpCapture(side, records);
    const datagram = asOnUdp({
      mtu: udp.maxDatagramSize,
      retransmission: options.retransmission,
      rttMs: options.rttMs,
      slow: bursts.hello > SLOW_MS,
      clock: () => clock.nowMs,
    })[side];
    const common = {
      datagram,
      random: seededBytes(2 * seed + Number(side === "server")),
      trace: true,
      keyLog: true,
    };
    const earlyData = { data: exchange.request, idempotent: true };
    const backlog: (() => void)[] = [];
    let endpoint: Endpoint | undefined;
    let isBusy = false;
    let cancelTimer: (() => void) | undefined;

    function compute(burst: keyof typeof bursts, then: () => void): void {
      const [fromMs, toMs] = [clock.nowMs, clock.nowMs + bursts[burst]];
      bursts[burst] = 0;
      isBusy = true;
      busy.push({ side, fromMs, toMs });
      clock.at(toMs, () => {
        isBusy = false;
        backlog.unshift(then);
        while (!isBusy && backlog.length > 0) {
          call(backlog.shift() as () => void);
        }
      });
    }

    /** Runs an action on the Endpoint once the side is free, and acts on what comes of it. */
    function call(action: () => void): void {
      if (isBusy) {
        backlog.push(action);
        return;
      }
      cancelTimer?.();
      action();
      const end = endpoint as Endpoint;
      for (let events = end.takeEvents(); events.length > 0; events = end.takeEvents()) {
        const batch = events;
        for (const event of batch) {
          capture.note(event);
        }
        const burst = batch.map((event) => burstFor(side, event)).find((each) => each && bursts[each] > 0);
        if (burst !== undefined) {
          // Before a pause for work there may be an ACK. Any other output is what the time is spent on.
          if (batch.some((event) => event.type === "pause" && event.question === "work")) {
            flush(end);
          }
          compute(burst, () => handle(end, batch));
          return;
        }
        handle(end, batch);
      }
      flush(end);
      capture.endStep();
      const waitMs = end.datagram?.timeoutMs;
      if (waitMs !== undefined) {
        cancelTimer = clock.at(Math.round(clock.nowMs + waitMs), () =>
          call(() => end.datagram?.handleTimeout()),
        );
      }
    }

    function flush(end: Endpoint): void {
      for (let sent = end.takeDatagram(); sent !== undefined; sent = end.takeDatagram()) {
        const transit = udp.send(side, sent.bytes, hosts[otherSide(side)].receive);
        const size = IP_AND_UDP_HEADERS + sent.bytes.length;
        packets.push({
          from: side,
          size,
          isSetUp: false,
          ...transit,
          ...capture.describe(sent.bytes, sent.isRetransmission),
        });
      }
    }

    function askAgain(end: Endpoint, waitMs: number): void {
      clock.at(clock.nowMs + waitMs, () =>
        call(() => {
          if (reached["client message"] === undefined && end.canSend) {
            end.send(exchange.request);
            askAgain(end, Math.min(2 * waitMs, LONGEST_REPEAT_MS));
          }
        }),
      );
    }

    function handle(end: Endpoint, events: readonly EndpointEvent[]): void {
      for (const event of events) {
        reached[`${side} ${event.type}`] ??= clock.nowMs;
        if (event.type === "pause") {
          end.proceed(event.question === "find-psk" ? cast.psk : memory[side]);
        } else if (event.type === "ticket") {
          left[side] = event.state;
        } else if (side === "client" && event.type === "open") {
          askAgain(end, FIRST_REPEAT_MS);
        } else if (side === "server" && event.type === "message" && end.canSend) {
          end.send(exchange.reply);
        }
      }
    }

    compute("start", () => {
      endpoint =
        side === "client"
          ? Endpoint.client({ ...cast.client, ...common, earlyData, ticket: memory.client })
          : Endpoint.server({ ...cast.server, ...common });
    });
    return { receive: (bytes: Uint8Array) => call(() => endpoint?.receive(bytes)), end: () => endpoint };
  }

  const hasTicket = recording.records.some(({ title }) => title === "NewSessionTicket");
  const awaited = ["client message", "server confirmed", ...(hasTicket ? ["client ticket"] : [])];
  const hosts = { server: host("server"), client: host("client") };
  const isDone = (): boolean => awaited.every((name) => name in reached);
  try {
    clock.run(LIMIT_MS, () => packets.length >= MAX_DATAGRAMS || isDone());
  } finally {
    hosts.client.end()?.destroy();
    hosts.server.end()?.destroy();
  }
  const title = recording.title.replace("TLS", "DTLS");
  const limit: Stop =
    packets.length >= MAX_DATAGRAMS
      ? { atMs: clock.nowMs, limit: "datagrams" }
      : { atMs: LIMIT_MS, limit: "time" };
  const stopped = isDone() || clock.isIdle ? undefined : limit;
  const race: DatagramRace = {
    packets: packetsUntil(stopped, packets),
    stopped,
    busy: busy.filter(({ fromMs, toMs }) => toMs > fromMs),
    carrierOpenMs: 0,
    clientOpenMs: reached["client open"] ?? Infinity,
    firstReplyMs: reached["client message"] ?? Infinity,
    serverHandshakeMs: (reached["server confirmed"] ?? Infinity) - (reached["server pause"] ?? 0),
    recording: {
      ...recording,
      title,
      records,
      handshake: hosts.client.end()?.handshake ?? recording.handshake,
    },
  };
  return { race, left };
}

/** The recording's handshake, ready to race on UDP. Give the names and sizes that it was recorded with. */
export async function datagramScriptFor(
  recording: Recording,
  options: Omit<RecordOptions, "scheme" | "suite" | "runs"> = {},
): Promise<DatagramScript> {
  checkOptions(options, ["clientName", "serverName", "requestSize", "replySize"], "datagramScriptFor");
  const { contender, handshake } = recording;
  const cast = await castFor(contender, { ...options, scheme: handshake.scheme, suite: handshake.suite });
  const script = { cast, exchange: exchangeOf(options), recording, memory: {} };
  const earlier = { seed: 2 ** 28, clientSlowdown: 0, serverSlowdown: 0 };
  return CONTENDERS[contender].needsHistory ? { ...script, memory: play(script, earlier).left } : script;
}

/** Runs the script on an emulated link, in virtual time. The same arguments give the same result. */
export function raceDatagrams(script: DatagramScript, options: DatagramRaceOptions = {}): DatagramRace {
  return play(script, options).race;
}
