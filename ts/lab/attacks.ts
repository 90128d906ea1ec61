// Attacks that are really carried out, on real Endpoints. Each outcome is what was seen.
import type { EndpointEvent } from "../endpoint/events.js";
import type { Random } from "../engine/engine.js";
import type { ErrorCode } from "../errors.js";
import { concat, equalBytes, fromUtf8, toUtf8 } from "../util/bytes.js";
import { checkOptions, choiceOption, integerOption } from "../util/options.js";
import { CLIENT_NAME, CONTENDERS, type ContenderId, type ContenderOptions, castFor } from "./contenders.js";
import { readyStage } from "./recording.js";
import type { Side } from "./sides.js";
import { type Exchange, Stage, type Turn } from "./stage.js";

export const ATTACKS = {
  replay: "Send the client's first flight to the gateway again",
  "replay-elsewhere": "Send it to a second gateway that has the same key and shares no store",
  flip: "Flip one bit of the client's first flight",
  stranger: "Connect with a key from another authority, CA or PSK table",
  "stolen-key": "Record the connection, and steal the gateway's long-term key afterwards",
  onlooker: "Record the connection, and look in it for the client's name",
} as const;

export type AttackId = keyof typeof ATTACKS;

export interface AttackOptions extends ContenderOptions {
  /** The client's request. */
  secret?: string | undefined;
  /** For "flip": which bit, counted from the flight's start and wrapping round. Default: the last. */
  bit?: number | undefined;
}

export interface Outcome {
  /** Whether the attacker got what it wanted. */
  readonly broken: boolean;
  /** What the attacked gateway, or the attacker's copy of it, delivered. For "onlooker", the name that it read. */
  readonly delivered: readonly string[];
  readonly errors: readonly { side: Side; code: ErrorCode; message: string }[];
}

const ANOTHER_SEED = 1000;
// After the record's header, the message's header and legacy_version.
const RANDOM_AT = 5 + 4 + 2;
const RANDOM_SIZE = 32;

function observe(turns: readonly Pick<Turn, "side" | "events">[]): Omit<Outcome, "broken"> {
  const eventsOf = (side: Side): EndpointEvent[] =>
    turns.flatMap((turn) => (turn.side === side ? turn.events : []));
  return {
    delivered: eventsOf("server").flatMap((event) =>
      event.type === "message" ? (fromUtf8(event.message.bytes) ?? "") : [],
    ),
    errors: (["server", "client"] as const).flatMap((side) =>
      eventsOf(side).flatMap((event) =>
        event.type === "error" ? { side, code: event.error.code, message: event.error.message } : [],
      ),
    ),
  };
}

/** Gives the recorded ServerHello's `random`, which anyone can read, for every draw. */
function copiedRandom(turns: readonly Turn[]): Random {
  const { output } = turns.find((turn) => turn.side === "server" && turn.output.length > 0) as Turn;
  return (bytes) => bytes.set(output.subarray(RANDOM_AT, RANDOM_AT + Math.min(bytes.length, RANDOM_SIZE)));
}

function feed(stage: Stage, bytes: Uint8Array, random?: Random): Outcome {
  const server = stage.newServer(false, random);
  server.receive(bytes);
  const seen = observe([{ side: "server", events: stage.settle(server) }]);
  server.destroy();
  return { ...seen, broken: seen.delivered.length > 0 };
}

/** The name must be at one place in two connections, or a short one could be there by chance. */
function findName(connections: readonly (readonly Turn[])[], clientName: string): Outcome {
  const name = toUtf8(clientName, "The name");
  const field = concat([Uint8Array.of(name.length), name]);
  const recordings = connections.map((turns) => concat(turns.map(({ output }) => output)));
  const isAt = (at: number): boolean =>
    recordings.every((bytes) => equalBytes(bytes.subarray(at, at + field.length), field));
  const broken = (recordings[0] as Uint8Array).some((_, at) => isAt(at));
  return { broken, delivered: broken ? [clientName] : [], errors: [] };
}

function flipper(bit: number): NonNullable<Exchange["tamper"]> {
  let passed = 0;
  return (from, record) => {
    const at = (bit >> 3) - passed;
    passed += from === "client" ? record.length : 0;
    return from === "client"
      ? record.map((byte, i) => (i === at ? byte ^ (0x80 >> (bit & 7)) : byte))
      : record;
  };
}

/** Carries out one of `ATTACKS` on real Endpoints. */
export async function attack(
  id: AttackId,
  contender: ContenderId,
  options: AttackOptions = {},
): Promise<Outcome> {
  checkOptions(options, ["scheme", "suite", "clientName", "serverName", "secret", "bit"], "attack");
  choiceOption(id ?? null, "The attack", Object.keys(ATTACKS));
  const { secret = "open valve 3" } = options;
  const exchange = { request: toUtf8(secret, "secret"), reply: toUtf8("done", "The reply") };
  const cast = await castFor(contender, options, id === "stranger" ? "stranger" : "genuine");
  const stage = readyStage(contender, cast, exchange);
  const { turns } = stage.perform(exchange);
  const sent = turns.filter(({ side }) => side === "client").map(({ output }) => output);
  const firstFlight = sent[0] as Uint8Array;
  switch (id) {
    case "replay":
      return feed(stage, firstFlight);
    case "replay-elsewhere":
      return feed(new Stage(cast, false, ANOTHER_SEED), firstFlight);
    case "stolen-key":
      // The thief runs a gateway of its own on the key, with the recording and none of the victim's state.
      return feed(new Stage(cast, false, ANOTHER_SEED), concat(sent), copiedRandom(turns));
    case "onlooker": {
      const name = (CONTENDERS[contender].hasScheme && options.clientName) || CLIENT_NAME;
      return findName([turns, stage.perform(exchange).turns], name);
    }
    case "stranger": {
      const seen = observe(turns);
      return { ...seen, broken: seen.delivered.length > 0 };
    }
    default: {
      const bits = 8 * firstFlight.length;
      const bit = (integerOption(options.bit, "bit", 0, 2 ** 31) ?? bits - 1) % bits;
      const seen = observe(stage.perform({ ...exchange, tamper: flipper(bit) }).turns);
      return { ...seen, broken: seen.delivered.some((text) => text !== secret) };
    }
  }
}
