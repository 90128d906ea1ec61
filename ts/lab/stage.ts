import { Endpoint } from "../endpoint/endpoint.js";
import type { EndpointEvent, Pause } from "../endpoint/events.js";
import { toBase64Url } from "../util/bytes.js";
import type { Cast } from "./contenders.js";
import { seededBytes } from "./random.js";
import { otherSide, type Side } from "./sides.js";

/** What one side did on getting one record, or at its start. */
export interface Turn {
  readonly side: Side;
  /** How many of the peer's bytes it had by then. */
  readonly after: number;
  readonly cpuMs: number;
  readonly output: Uint8Array;
  readonly events: readonly EndpointEvent[];
}

export interface Exchange {
  readonly request: Uint8Array;
  readonly reply: Uint8Array;
  /** Turns trace and key log events on, which costs CPU time. */
  readonly observed?: boolean;
  /** May change each record on its way. */
  tamper?(from: Side, record: Uint8Array): Uint8Array;
}

export interface Performance {
  readonly turns: Turn[];
  readonly client: Endpoint;
}

const RECORD_HEADER_SIZE = 5;

function recordsOf(bytes: Uint8Array): Uint8Array[] {
  const records: Uint8Array[] = [];
  for (let at = 0; at < bytes.length; at += records.at(-1)?.length ?? 0) {
    const size = RECORD_HEADER_SIZE + 256 * (bytes[at + 3] ?? 0) + (bytes[at + 4] ?? 0);
    records.push(bytes.subarray(at, at + size));
  }
  return records;
}

/** A client and a server that remember each other between connections, with no network between them. */
export class Stage {
  readonly #cast: Cast;
  readonly #usesTickets: boolean;
  readonly #stored = new Map<string, Uint8Array>();
  readonly #seen = new Set<string>();
  #ticket: Uint8Array | undefined;
  #seed: number;

  constructor(cast: Cast, usesTickets: boolean, seed = 0) {
    this.#seed = seed;
    this.#usesTickets = usesTickets;
    this.#cast = cast;
  }

  newServer(observed = false, random = seededBytes(++this.#seed)): Endpoint {
    return Endpoint.server({ ...this.#cast.server, random, trace: observed, keyLog: observed });
  }

  /** What the last connection left the client, which is good once. */
  takeTicket(): Uint8Array | undefined {
    const ticket = this.#usesTickets ? this.#ticket : undefined;
    this.#ticket = undefined;
    return ticket;
  }

  /** One connection: the handshake, the request and its reply. */
  perform({ request, reply, observed = false, tamper }: Exchange): Performance {
    const startedAt = performance.now();
    const client = Endpoint.client({
      ...this.#cast.client,
      ticket: this.takeTicket(),
      earlyData: { data: request },
      random: seededBytes(++this.#seed),
      trace: observed,
      keyLog: observed,
    });
    const turns = [this.#finishTurn(client, 0, startedAt, reply)];
    const ends = { client, server: this.newServer(observed) };
    const got = { client: 0, server: 0 };
    // Each turn's output is appended to the list that is being walked.
    for (const { side: from, output } of turns) {
      const side = otherSide(from);
      for (const record of recordsOf(output)) {
        const bytes = tamper?.(from, record) ?? record;
        const turnStartedAt = performance.now();
        ends[side].receive(bytes);
        got[side] += record.length;
        turns.push(this.#finishTurn(ends[side], got[side], turnStartedAt, reply));
      }
    }
    client.destroy();
    ends.server.destroy();
    return { turns, client };
  }

  /** Answers the endpoint's pauses as a gateway would, and returns its events. */
  settle(endpoint: Endpoint): EndpointEvent[] {
    const events: EndpointEvent[] = [];
    for (let batch = endpoint.takeEvents(); batch.length > 0; batch = endpoint.takeEvents()) {
      for (const event of batch) {
        events.push(event);
        if (event.type === "pause") {
          this.#answer(endpoint, event);
        } else if (event.type === "ticket" && endpoint.role === "server") {
          this.#stored.set(toBase64Url(event.id), event.state);
        } else if (event.type === "ticket") {
          this.#ticket = event.lifetimeSeconds > 0 ? event.state : undefined;
        }
      }
    }
    return events;
  }

  #answer(endpoint: Endpoint, pause: Pause): void {
    if (pause.question === "take-ticket") {
      const state = this.#stored.get(toBase64Url(pause.id));
      this.#stored.delete(toBase64Url(pause.id));
      endpoint.proceed(state);
    } else if (pause.question === "check-replay" || pause.question === "spend") {
      const key =
        pause.question === "spend" ? `${toBase64Url(pause.id)}/${pause.count}` : toBase64Url(pause.share);
      endpoint[this.#seen.has(key) ? "refuse" : "proceed"]();
      this.#seen.add(key);
    } else {
      endpoint.proceed(pause.question === "find-psk" ? this.#cast.psk : undefined);
    }
  }

  #finishTurn(endpoint: Endpoint, after: number, startedAt: number, reply: Uint8Array): Turn {
    const events = this.settle(endpoint);
    if (endpoint.role === "server" && endpoint.canSend && events.some(({ type }) => type === "message")) {
      endpoint.send(reply);
      events.push(...this.settle(endpoint));
    }
    const output = endpoint.takeOutput() ?? new Uint8Array(0);
    return { side: endpoint.role, after, cpuMs: performance.now() - startedAt, output, events };
  }
}
