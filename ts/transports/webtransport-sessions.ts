// A gateway's side of its WebTransport sessions, each of which carries one connection: on its first stream or in
// its datagrams, whichever the client uses first.
import type { Carrier, WebStreamPair } from "../connection/carrier.js";
import { ignore } from "../util/async.js";
import { Timer } from "../util/timer.js";
import { Lobby, type LobbyLimits } from "./lobby.js";
import type { ServerSession } from "./node-webtransport.js";
import { type Accept, plainAddress } from "./port.js";
import type { RequestRules } from "./request-rules.js";
import { WebStreamsCarrier } from "./web-streams.js";
import { closeSession, datagramWriter, FORBIDDEN, NOT_FOUND, SessionCarrier } from "./webtransport.js";
import { SessionDatagrams } from "./webtransport-datagrams.js";

export interface SessionRules extends LobbyLimits {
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

class Guest {
  carrier: SessionCarrier | undefined;
  readonly #session: ServerSession;
  readonly #accept: Accept;
  readonly #datagramWriter: WritableStreamDefaultWriter<Uint8Array>;
  readonly #lobby: Lobby<Guest>;
  #isDismissed = false;

  constructor(session: ServerSession, accept: Accept, lobby: Lobby<Guest>) {
    this.#session = session;
    this.#accept = accept;
    this.#datagramWriter = datagramWriter(session);
    this.#lobby = lobby;
    lobby.enter(this);
    each(session.incomingBidirectionalStreams, (stream) => this.#onStream(stream));
    each(session.incomingUnidirectionalStreams, (stream) => stream.cancel().catch(ignore));
    this.#awaitDatagram().catch(ignore);
  }

  keepAlive(): void {
    this.#datagramWriter.write(KEEP_ALIVE).catch(ignore);
  }

  /** Ends the session, unless it carries a connection. */
  dismiss(info?: { closeCode: number; reason: string }): void {
    this.#lobby.leave(this);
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
    this.#lobby.leave(this);
    this.carrier = new SessionCarrier(this.#session, inner);
    this.#accept(this.carrier, plainAddress(this.#session.remoteAddress));
  }
}

export class Sessions {
  readonly #rules: SessionRules;
  readonly #guests = new Set<Guest>();
  readonly #lobby: Lobby<Guest>;
  readonly #keepAlive = new Timer("background");
  #isEnding = false;

  constructor(incoming: ReadableStream<ServerSession>, rules: SessionRules) {
    this.#rules = rules;
    this.#lobby = new Lobby(rules, (guest) => guest.dismiss());
    this.#keepAllAlive();
    each(incoming, (session) => this.#greet(session)).then(() => this.#keepAlive.clear());
  }

  /** Takes no more, and resolves when those that carry a connection have ended. A `reason` asks them to. */
  async end(reason?: string): Promise<void> {
    this.#isEnding = true;
    for (const guest of this.#guests) {
      guest.dismiss();
      if (reason !== undefined) {
        guest.carrier?.leave(reason);
      }
    }
    await Promise.all([...this.#guests].map(({ carrier }) => carrier?.ended));
  }

  // The library's own check of origins would also turn away devices, which send none.
  #greet(session: ServerSession): void {
    const { request, accept } = this.#rules;
    const guest = new Guest(session, accept, this.#lobby);
    const forget = (): void => {
      this.#guests.delete(guest);
      guest.dismiss();
    };
    this.#guests.add(guest);
    session.closed.then(forget, forget);
    if (!request.isOnPath(session.path)) {
      guest.dismiss({ closeCode: NOT_FOUND, reason: "Not Found" });
    } else if (!request.allowsOrigin(session.origin ?? undefined)) {
      guest.dismiss({ closeCode: FORBIDDEN, reason: "Forbidden" });
    } else if (this.#isEnding) {
      guest.dismiss();
    }
  }

  #keepAllAlive(): void {
    for (const guest of this.#guests) {
      guest.keepAlive();
    }
    this.#keepAlive.set(KEEP_ALIVE_MS, () => this.#keepAllAlive());
  }
}
