import { checkOptions, integerOption } from "../util/options.js";
import type { Script, Stretch } from "./carriers.js";
import { VirtualClock } from "./clock.js";
import { type LinkModel, linkModel, Path } from "./link.js";
import { numberOption } from "./options.js";
import type { Milestone, Step, WireRecord } from "./recording.js";
import { otherSide, type Side } from "./sides.js";
import { type TcpPacket, TcpSocket } from "./tcp.js";

export interface RaceOptions {
  link?: Partial<LinkModel> | undefined;
  /** Default 1. */
  seed?: number | undefined;
  /** How many times slower than the recording's device each side is. Default 1; 0 leaves CPU time out. */
  clientSlowdown?: number | undefined;
  serverSlowdown?: number | undefined;
}

export interface Packet extends TcpPacket {
  /** What its payload holds part of. Empty without a payload. */
  readonly titles: readonly string[];
  /** Whether it belongs to the carrier's set-up: TCP's, the WebSocket upgrade or an outer TLS. */
  readonly isSetUp: boolean;
  /** Of a datagram that is more than an ACK: what it holds, data before all else. */
  readonly part?: WireRecord["part"] | undefined;
}

/** When and why the emulator ended a race that was still going on. */
export interface Stop {
  readonly atMs: number;
  /** Ten minutes had passed, or the two sides had written 3,000 datagrams. */
  readonly limit: "time" | "datagrams";
}

/** Times are from the first SYN, and Infinity for what had not happened when the race ended. */
export interface Race {
  readonly packets: readonly Packet[];
  readonly busy: readonly { side: Side; fromMs: number; toMs: number }[];
  /** When the client could begin its hello. */
  readonly carrierOpenMs: number;
  /** When the client had authenticated the server. */
  readonly clientOpenMs: number;
  readonly firstReplyMs: number;
  /** The paper's measure: at the server, from the ClientHello's arrival to the end of the handshake. */
  readonly serverHandshakeMs: number;
  /** Undefined if the race ran to its end. */
  readonly stopped: Stop | undefined;
}

export const LIMIT_MS = 600_000;

/** Leaves out the packets that were still waiting for the link when the race was stopped. */
export function packetsUntil(stopped: Stop | undefined, packets: readonly Packet[]): Packet[] {
  return packets.filter(({ sentMs }) => sentMs <= (stopped?.atMs ?? Infinity));
}

function overlapping(stretches: readonly Stretch[], { from, offset, payloadSize }: TcpPacket): Stretch[] {
  return stretches.filter(
    (each) => each.from === from && each.offset < offset + payloadSize && offset < each.offset + each.size,
  );
}

export function raceSettings(options: RaceOptions, what: string, alsoKnown: string[] = []) {
  checkOptions(options, ["link", "seed", "clientSlowdown", "serverSlowdown", ...alsoKnown], what);
  const slowdown = (side: Side): number =>
    numberOption(options[`${side}Slowdown`] ?? 1, `${side}Slowdown`, 0, 100_000);
  return {
    link: linkModel(options.link),
    seed: integerOption(options.seed, "seed", 0, 2 ** 28) ?? 1,
    slowdowns: { client: slowdown("client"), server: slowdown("server") },
  };
}

/** Plays a script over TCP on an emulated link, in virtual time. The same arguments give the same result. */
export function race(script: Script, options: RaceOptions = {}): Race {
  const { link, seed, slowdowns } = raceSettings(options, "race");
  const clock = new VirtualClock();
  const packets: Packet[] = [];
  const busy: Race["busy"][number][] = [];
  const reached: Partial<Record<Milestone, { fromMs: number; toMs: number }>> = {};
  let stepsLeft = script.steps.length;

  function host(side: Side): TcpSocket {
    const waiting = script.steps.filter((step) => step.side === side);
    let freeAtMs = 0;
    function take({ cpuMs, output, milestones }: Step): void {
      const fromMs = Math.max(freeAtMs, clock.nowMs);
      const toMs = fromMs + cpuMs * slowdowns[side];
      freeAtMs = toMs;
      busy.push({ side, fromMs, toMs });
      clock.at(toMs, () => {
        stepsLeft--;
        for (const milestone of milestones) {
          reached[milestone] ??= { fromMs, toMs };
        }
        if (output.length > 0) {
          socket.write(output.length);
        }
      });
    }
    function received(upTo: number): void {
      while ((waiting[0]?.after ?? Infinity) <= upTo) {
        take(waiting.shift() as Step);
      }
    }
    function sent(packet: TcpPacket): void {
      const held = overlapping(script.stretches, packet);
      const isSetUp =
        packet.payloadSize > 0
          ? held.length > 0 && held.every(({ part }) => part === "carrier")
          : reached.start === undefined && busy.length <= setUpSteps;
      packets.push({ ...packet, titles: held.map(({ title }) => title), isSetUp });
    }
    const socket = new TcpSocket(side, clock, new Path(link, clock, seed, side), link.mtu, {
      connected: () => received(0),
      received,
      sent,
    });
    return socket;
  }

  const setUpSteps = script.steps.findIndex(({ milestones }) => milestones.includes("start"));
  const sockets = { client: host("client"), server: host("server") };
  for (const side of ["client", "server"] as const) {
    sockets[side].peer = sockets[otherSide(side)];
  }
  sockets.client.connect();
  clock.run(LIMIT_MS, () => stepsLeft === 0);
  const stopped: Stop | undefined = stepsLeft > 0 ? { atMs: LIMIT_MS, limit: "time" } : undefined;
  return {
    packets: packetsUntil(stopped, packets),
    stopped,
    busy: busy.filter(({ fromMs, toMs }) => toMs > fromMs),
    carrierOpenMs: reached.start?.fromMs ?? Infinity,
    clientOpenMs: reached["client-open"]?.toMs ?? Infinity,
    firstReplyMs: reached.reply?.toMs ?? Infinity,
    serverHandshakeMs: (reached["server-done"]?.toMs ?? Infinity) - (reached.hello?.fromMs ?? 0),
  };
}

/** In milliwatts, while sending, receiving and computing. */
export interface Power {
  readonly transmitMw: number;
  readonly receiveMw: number;
  readonly cpuMw: number;
}

/** The client's energy in millijoules: each power times its time. Listening and sleeping are not counted. */
export function energyOf(
  { packets, busy }: Race,
  bitsPerSecond: number,
  power: Power,
): Record<"transmit" | "receive" | "cpu", number> {
  const airSeconds = (counted: readonly Packet[]): number =>
    counted.reduce((sum, { size }) => sum + size * 8, 0) / bitsPerSecond;
  const cpuMs = busy.reduce(
    (sum, { side, fromMs, toMs }) => sum + (side === "client" ? toMs - fromMs : 0),
    0,
  );
  return {
    transmit: power.transmitMw * airSeconds(packets.filter(({ from }) => from === "client")),
    receive: power.receiveMw * airSeconds(packets.filter(({ from, lost }) => from === "server" && !lost)),
    cpu: (power.cpuMw * cpuMs) / 1000,
  };
}
