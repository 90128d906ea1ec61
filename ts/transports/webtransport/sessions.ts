// A gateway's side of its WebTransport sessions, each of which carries one connection: on its first stream or in
// its datagrams, whichever the client uses first.
import type { Carrier, WebStreamPair } from "../../connection/carrier.js";
import { ignore } from "../../util/async.js";
import { Timer } from "../../util/timer.js";
import { type PendingLimits, PendingSockets } from "../pending-sockets.js";
import { type Accept, plainAddress } from "../port.js";
import type { RequestRules } from "../request-rules.js";
import { WebStreamsCarrier } from "../web-streams.js";
import { closeSession, datagramWriter, FORBIDDEN, NOT_FOUND, SessionCarrier } from "./carrier.js";
import { SessionDatagrams } from "./datagrams.js";
import type { ServerSession } from "./node.js";

export interface SessionRules extends PendingLimits {
  readonly request: RequestRules;
  readonly accept: Accept;
}

// The library ends a session after 30 s of silence, and sends no PING. This datagram is no record, so is dropped.
const KEEP_ALIVE_MS = 10_000;
const KEEP_ALIVE = Uint8Array.of(0);

async function each<T>(stream: ReadableStream<T>, take: (item: T) => void): Promise<void> {
  try {
    for await (const item of stream) {
      take(item);
    }
  } catch {
    // The session's `closed` reports it.
  }
}

class ClientSession {
  carrier: SessionCarrier | undefined;
  readonly #session: ServerSession;
  readonly #accept: Accept;
  readonly #datagramWriter: WritableStreamDefaultWriter<Uint8Array>;
  readonly #pending: PendingSockets<ClientSession>;
  #isDismissed = false;

  constructor(session: ServerSession, accept: Accept, pending: PendingSockets<ClientSession>) {
    this.#session = session;
    this.#accept = accept;
    this.#datagramWriter = datagramWriter(session);
    this.#pending = pending;
    pending.add(this);
    each(session.incomingBidirectionalStreams, (stream) => this.#onStream(stream));
    each(session.incomingUnidirectionalStreams, (stream) => stream.cancel().catch(ignore));
    this.#awaitDatagram().catch(ignore);
  }

  keepAlive(): void {
    this.#datagramWriter.write(KEEP_ALIVE).catch(ignore);
  }

  /** Ends the session, unless it carries a connection. */
  close(info?: { closeCode: number; reason: string }): void {
    this.#pending.delete(this);
    if (this.carrier === undefined) {
      this.#isDismissed = true;
      closeSession(this.#session, info);
    }
  }

  get #isVacant(): boolean {
    return this.carrier === undefined && !this.#isDismissed;
  }

  #onStream(stream: WebStreamPair): void {
    if (this.#isVacant) {
      this.#serve(new WebStreamsCarrier(stream));
    } else {
      // Left unread, it would be buffered.
      stream.readable.cancel().catch(ignore);
    }
  }

  async #awaitDatagram(): Promise<void> {
    const reader = this.#session.datagrams.readable.getReader();
    const { value: first } = await reader.read();
    if (first !== undefined && this.#isVacant) {
      this.#serve(new SessionDatagrams({ reader, writer: this.#datagramWriter, first }));
    }
  }

  #serve(inner: Carrier): void {
    this.#pending.delete(this);
    this.carrier = new SessionCarrier(this.#session, inner);
    this.#accept(this.carrier, plainAddress(this.#session.remoteAddress));
  }
}

export class Sessions {
  readonly #rules: SessionRules;
  readonly #clients = new Set<ClientSession>();
  readonly #pending: PendingSockets<ClientSession>;
  readonly #keepAlive = new Timer("background");
  #isEnding = false;

  constructor(incoming: ReadableStream<ServerSession>, rules: SessionRules) {
    this.#rules = rules;
    this.#pending = new PendingSockets(rules, (client) => client.close());
    this.#keepAllAlive();
    each(incoming, (session) => this.#greet(session)).then(() => this.#keepAlive.clear());
  }

  /** Takes no more, and resolves when those that carry a connection have ended. A `reason` asks them to. */
  async end(reason?: string): Promise<void> {
    this.#isEnding = true;
    for (const client of this.#clients) {
      client.close();
      if (reason !== undefined) {
        client.carrier?.leave(reason);
      }
    }
    await Promise.all([...this.#clients].map(({ carrier }) => carrier?.ended));
  }

  // The library's own check of origins would also turn away devices, which send none.
  #greet(session: ServerSession): void {
    const { request, accept } = this.#rules;
    const client = new ClientSession(session, accept, this.#pending);
    const forget = (): void => {
      this.#clients.delete(client);
      client.close();
    };
    this.#clients.add(client);
    session.closed.then(forget, forget);
    if (!request.isOnPath(session.path)) {
      client.close({ closeCode: NOT_FOUND, reason: "Not Found" });
    } else if (!request.allowsOrigin(session.origin ?? undefined)) {
      client.close({ closeCode: FORBIDDEN, reason: "Forbidden" });
    } else if (this.#isEnding) {
      client.close();
    }
  }

  #keepAllAlive(): void {
    for (const client of this.#clients) {
      client.keepAlive();
    }
    this.#keepAlive.set(KEEP_ALIVE_MS, () => this.#keepAllAlive());
  }
}
