// A connection's real bytes and CPU times. An Endpoint's output depends only on its input, and a link changes only
// when that arrives, so one recording serves every link and seed.
import type { EndpointEvent } from "../endpoint/events.js";
import type { HandshakeInfo } from "../endpoint/facts.js";
import type { MessageTrace, RecordTrace } from "../engine/trace.js";
import { ItlsError, invalidArgument } from "../errors.js";
import { checkOptions, integerOption } from "../util/options.js";
import { type Cast, CONTENDERS, type ContenderId, type ContenderOptions, castFor } from "./contenders.js";
import { LEAST_SAMPLE_TICKS, tickOf } from "./costs/stopwatch.js";
import { type DeviceId, deviceMs, deviceOption } from "./devices.js";
import { numberOption } from "./options.js";
import type { Side } from "./sides.js";
import { type Exchange, type Performance, Stage, type Turn } from "./stage.js";
import { percentile, sum } from "./statistics.js";

/** The client has started, has authenticated the server, has its reply; the server has a hello, has finished. */
export type Milestone = "start" | "client-open" | "reply" | "hello" | "server-done";

export interface Step {
  readonly side: Side;
  /** It happens once this many of the peer's bytes have arrived. */
  readonly after: number;
  readonly cpuMs: number;
  readonly output: Uint8Array;
  readonly milestones: readonly Milestone[];
}

export interface WireRecord {
  readonly from: Side;
  /** In its sender's stream. */
  readonly offset: number;
  readonly bytes: Uint8Array;
  readonly level: RecordTrace["level"];
  readonly part: "handshake" | "ticket" | "data";
  /** Its messages' names, or what its data is. */
  readonly title: string;
  /** Decrypted, with their fields. */
  readonly messages: readonly MessageTrace[];
  /** The secrets that its sender derived in the step that wrote it, by their SSLKEYLOGFILE labels, in hex. */
  readonly keys: readonly { readonly label: string; readonly secret: string }[];
}

export interface Recording {
  readonly contender: ContenderId;
  readonly title: string;
  readonly handshake: HandshakeInfo;
  readonly steps: readonly Step[];
  readonly records: readonly WireRecord[];
}

export interface RecordOptions extends ContenderOptions {
  /** Default 28 and 58, as in the paper. */
  requestSize?: number | undefined;
  replySize?: number | undefined;
  /** Each step's CPU time is the median of this many runs. Default 5; with 0 it is 0. */
  runs?: number | undefined;
  /** Estimates the client's CPU time for one of `DEVICES`, in place of that measured. */
  clientDevice?: DeviceId | undefined;
}

const MAX_PAYLOAD = 16_000;
const MAX_REPEATS = 200;
const LONGEST_RUN_MS = 200;

export function exchangeOf(options: RecordOptions): Exchange {
  const payload = (size: unknown, name: string, usual: number): Uint8Array =>
    new Uint8Array(integerOption(size, name, 1, MAX_PAYLOAD) ?? usual).fill(0x2e);
  return {
    request: payload(options.requestSize, "requestSize", 28),
    reply: payload(options.replySize, "replySize", 58),
  };
}

/** A stage on which the next connection is of the contender's kind. */
export function readyStage(id: ContenderId, cast: Cast, exchange: Exchange): Stage {
  const stage = new Stage(cast, CONTENDERS[id].needsHistory);
  if (CONTENDERS[id].needsHistory) {
    stage.perform({ request: exchange.request, reply: exchange.reply });
  }
  return stage;
}

function milestonesOf({ side, after, events }: Turn): Milestone[] {
  const has = (type: string): boolean => events.some((event) => event.type === type);
  const isHello = events.some((event) => event.type === "pause" && event.question === "admit");
  const reached: Partial<Record<Milestone, boolean>> =
    side === "client"
      ? { start: after === 0, "client-open": has("open"), reply: has("message") }
      : { hello: isHello, "server-done": has("confirmed") };
  return (Object.keys(reached) as Milestone[]).filter((name) => reached[name]);
}

export function describeRecord(
  from: Side,
  { contentType, level }: RecordTrace,
  messages: MessageTrace[],
  size: number,
): Pick<WireRecord, "part" | "title"> {
  const title = messages.map(({ name }) => name).join(", ");
  if (contentType !== "application_data") {
    return { part: title === "NewSessionTicket" ? "ticket" : "handshake", title: title || contentType };
  }
  if (size === 0) {
    return { part: "ticket", title: "Acceptance" };
  }
  return {
    part: "data",
    title: from === "server" ? "Reply" : level === "early" ? "Request, early" : "Request",
  };
}

export function keysIn(events: readonly EndpointEvent[]): WireRecord["keys"] {
  return events.flatMap((event) => {
    const [label = "", , secret = ""] = event.type === "keylog" ? event.line.split(" ") : [];
    return event.type === "keylog" ? [{ label, secret }] : [];
  });
}

function wireRecordsOf({ turns, client }: Performance): WireRecord[] {
  const emptySize = 5 + 1 + (client.handshake?.suite === "TLS_AES_128_CCM_8_SHA256" ? 8 : 16);
  return turns.flatMap(({ side: from, output, events }) => {
    const keys = keysIn(events);
    const records: WireRecord[] = [];
    let messages: MessageTrace[] = [];
    let at = 0;
    for (const trace of events.flatMap((event) => (event.type === "trace" ? event.trace : []))) {
      if (trace.direction === "sent" && trace.kind === "message") {
        messages.push(trace);
      } else if (trace.direction === "sent" && trace.kind === "record") {
        const { offset, level, size } = trace;
        const about = describeRecord(from, trace, messages, size - emptySize);
        records.push({ from, offset, bytes: output.slice(at, at + size), level, ...about, messages, keys });
        messages = [];
        at += size;
      }
    }
    return records;
  });
}

/**
 * Each step's CPU time in each run. A browser's clock may step by a millisecond, which is longer than a whole PSK
 * handshake, so a run repeats the connection until the clock has ticked often enough, and takes the mean.
 */
function timeRuns(runs: number, connect: () => Turn[]): number[][] {
  return Array.from({ length: runs }, () => {
    const leastMs = Math.min(LONGEST_RUN_MS, LEAST_SAMPLE_TICKS * tickOf(() => performance.now()));
    let totals: number[] = [];
    let repeats = 0;
    do {
      totals = connect().map(({ cpuMs }, step) => cpuMs + (totals[step] ?? 0));
    } while (++repeats < MAX_REPEATS && sum(totals) < leastMs);
    return totals.map((ms) => ms / repeats);
  });
}

function stepsOf(turns: readonly Turn[], timed: readonly (readonly number[])[]): Step[] {
  return turns.map((turn, index) => {
    const times = timed.map((run) => run[index] as number);
    const { side, after, output } = turn;
    return {
      side,
      after,
      output,
      cpuMs: times.length > 0 ? percentile(times, 50) : 0,
      milestones: milestonesOf(turn),
    };
  });
}

/** A browser's coarse clock may have given every step no time, and the steps then count alike. */
const weightOf = ({ side, cpuMs }: Step): number => (side === "client" ? Math.max(cpuMs, 1e-6) : 0);

/** The client's steps keep their shares of its time. A mode that was not counted is slowed as a full handshake is. */
async function onDevice(device: DeviceId, recording: Recording, runs: number): Promise<Recording> {
  const countedMs = ({ contender, handshake }: Recording) =>
    handshake.scheme === "yuan-li" || handshake.postQuantum
      ? undefined
      : deviceMs(device, handshake.mode, contender === "itls-hidden");
  const yardstick = countedMs(recording) === undefined ? await record("itls-full", { runs }) : recording;
  const factor = (countedMs(yardstick) as number) / sum(yardstick.steps.map(weightOf));
  const steps = recording.steps.map((step) =>
    step.side === "client" ? { ...step, cpuMs: factor * weightOf(step) } : step,
  );
  return { ...recording, steps };
}

/** Runs the contender on real Endpoints: a handshake, a request and its reply. All but the times is repeatable. */
export async function record(id: ContenderId, options: RecordOptions = {}): Promise<Recording> {
  checkOptions(
    options,
    ["scheme", "suite", "clientName", "serverName", "requestSize", "replySize", "runs", "clientDevice"],
    "record",
  );
  const runs = integerOption(options.runs, "runs", 0, 1000) ?? 5;
  const device = deviceOption(options.clientDevice);
  const exchange = exchangeOf(options);
  const stage = readyStage(id, await castFor(id, options), exchange);
  const again = (): Turn[] => stage.perform(exchange).turns;
  const seen = stage.perform({ ...exchange, observed: true });
  const { handshake } = seen.client;
  if (handshake === undefined || !seen.turns.some((turn) => milestonesOf(turn).includes("reply"))) {
    throw new ItlsError("internal", `The contender ${id} did not get its reply.`);
  }
  const { title, hasScheme } = CONTENDERS[id];
  const recording = {
    contender: id,
    title: hasScheme ? `${title} (${handshake.scheme})` : title,
    handshake,
    steps: stepsOf(seen.turns, timeRuns(runs, again)),
    records: wireRecordsOf(seen),
  };
  return device !== undefined && runs > 0 ? onDevice(device, recording, runs) : recording;
}

/** Each step's CPU time, to the microsecond: what `withCpuTimes` needs to repeat a result on another device. */
export function cpuTimesOf({ steps }: Recording): number[] {
  return steps.map(({ cpuMs }) => Math.round(cpuMs * 1000) / 1000);
}

/** Returns the recording with CPU times that `cpuTimesOf` has saved. */
export function withCpuTimes(recording: Recording, times: readonly number[]): Recording {
  if (!Array.isArray(times) || times.length !== recording.steps.length) {
    throw invalidArgument(`${recording.title} takes ${recording.steps.length} CPU times, one for each step.`);
  }
  const steps = recording.steps.map((step, i) => ({
    ...step,
    cpuMs: numberOption(times[i], "A CPU time", 0, 60_000),
  }));
  return { ...recording, steps };
}

/** Bytes of records. The handshake's are what the paper's Table II counts. */
export function bytesOf({ records }: Recording, part?: WireRecord["part"], from?: Side): number {
  const counted = records.filter(
    (each) => (part ?? each.part) === each.part && (from ?? each.from) === each.from,
  );
  return counted.reduce((sum, { bytes }) => sum + bytes.length, 0);
}
