import type { Duplex } from "node:stream";
import type { Connection } from "../connection/connection.js";
import { asItlsError, describe, ItlsError, retryable } from "../errors.js";
import { resetSocket } from "../transports/tcp/net.js";
import { ignore } from "../util/async.js";
import { quote } from "../util/options.js";
import { Watchdog } from "../util/timer.js";
import type { BrokerDialler, Culprit } from "./broker.js";
import { type Login, Refusal, readConnect, ScopedConnect } from "./connect-packet.js";
import { PACKET_TYPES, PacketReader, type Rewrite, violation } from "./framing.js";
import { SharedSubscriptionGuard } from "./shared-subscriptions.js";

/** What all of a handler's sessions share. */
export interface Route {
  readonly timeoutMs: number;
  readonly dial: BrokerDialler;
  /** Or else the reason why this peer is refused. */
  loginFor(connection: Connection): Promise<Login | string>;
  onBrokerAnswer(): void;
  report(error: ItlsError, connection: Connection, source: Culprit): void;
}

// The standard has a broker refuse both, but who the client is must not rest on that.
function checkLaterPacket(type: number): void {
  if (type === PACKET_TYPES.connect || type === PACKET_TYPES.auth) {
    throw violation("The client sent a second MQTT CONNECT, or an AUTH. A connection logs in once.");
  }
}

/** Ends at an error too, which `connection.closed` reports. */
async function* bytesFrom(connection: Connection): AsyncGenerator<Uint8Array> {
  try {
    for await (const message of connection) {
      yield message.bytes;
    }
  } catch {}
}

/** One client's connection, and its own socket to the broker. */
export class Session {
  readonly #route: Route;
  readonly #connection: Connection;
  readonly #fromClient: PacketReader;
  // With a writer, the client's close is answered only once the broker has taken all it sent.
  readonly #toClient: WritableStreamDefaultWriter<Uint8Array>;
  readonly #deadline: Watchdog;
  #broker: Duplex | undefined;
  #guard: SharedSubscriptionGuard | undefined;
  #awaited: Culprit = "client";
  #isClientGone = false;
  /** The client has sent something that the broker's socket has not taken. */
  #isUploading = false;
  #isOver = false;

  constructor(route: Route, connection: Connection) {
    this.#route = route;
    this.#connection = connection;
    this.#fromClient = new PacketReader(bytesFrom(connection));
    this.#toClient = connection.writable.getWriter();
    this.#deadline = new Watchdog(
      "foreground",
      () => route.timeoutMs,
      () => this.#onOverdue(),
    );
  }

  /** Never rejects. */
  async run(): Promise<void> {
    this.#connection.closed.then(({ error }) => this.#onClientGone(error));
    try {
      const connect = await this.#admit();
      if (connect !== undefined && !this.#isOver) {
        await this.#relay(connect);
      }
    } catch (cause) {
      if (cause instanceof Refusal) {
        this.#route.report(cause, this.#connection, "client");
        this.#connection.send(cause.connack);
      } else {
        this.#fail(this.#explain(cause), this.#awaited);
      }
    }
    this.#release();
    // A close would acknowledge the message in hand.
    if (this.#isUploading && this.#connection.acknowledged) {
      this.#connection.abort();
    }
    await this.#connection.close().catch(ignore);
  }

  #await(culprit: Culprit): void {
    this.#awaited = culprit;
    if (!this.#isOver) {
      this.#deadline.touch();
      this.#deadline.check();
    }
  }

  async #admit(): Promise<ScopedConnect | undefined> {
    this.#await("client");
    const bytes = await this.#fromClient.first("connect");
    if (bytes === undefined) {
      return undefined;
    }
    const request = readConnect(bytes);
    this.#await("hook");
    const login = await this.#route.loginFor(this.#connection);
    this.#await("client");
    if (typeof login === "string") {
      throw new Refusal(request, "notAuthorized", login);
    }
    if (!login.mayShare) {
      this.#guard = new SharedSubscriptionGuard(request.protocolVersion === 5 ? 5 : 4, (filter) => {
        const message =
          `${login.username} may not join the shared subscription ${quote(filter.slice(0, 255))}. To allow that, ` +
          "list it in allowShared, or pass itls serve --mqtt-allow-shared.";
        this.#route.report(new ItlsError("access-denied", message), this.#connection, "client");
      });
    }
    return new ScopedConnect(request, login);
  }

  // What follows the CONNECT waits for the broker's consent. Until then the connection's own bound holds it.
  async #relay(connect: ScopedConnect): Promise<void> {
    this.#await("broker");
    this.#broker = this.#route.dial(this.#connection);
    // Reading reports the stream's errors.
    const stream = this.#broker.on("error", ignore);
    const fromBroker = new PacketReader(stream);
    stream.write(connect.bytes);
    const connack = await fromBroker.first("connack");
    if (connack === undefined) {
      throw new Error("it closed the connection without a CONNACK");
    }
    const { bytes, isAccepted } = connect.answer(connack);
    this.#route.onBrokerAnswer();
    if (!this.#isClientGone) {
      this.#deadline.stop();
    }
    this.#connection.send(bytes);
    if (isAccepted) {
      this.#upload(stream).catch((cause) => this.#fail(this.#explain(cause), "client"));
      for await (const chunk of fromBroker.rest((type) => this.#guard?.fromBroker(type))) {
        // If the client has gone, its last packets may still be on their way up.
        await this.#toClient.write(chunk).then(() => this.#deadline.touch(), ignore);
      }
    }
  }

  async #upload(stream: Duplex): Promise<void> {
    const intercept = (type: number): Rewrite | undefined => {
      checkLaterPacket(type);
      return this.#guard?.fromClient(type);
    };
    for await (const chunk of this.#fromClient.rest(intercept)) {
      this.#isUploading = true;
      if (this.#isOver || (await new Promise<unknown>((resolve) => stream.write(chunk, resolve)))) {
        return;
      }
      this.#isUploading = false;
      this.#deadline.touch();
    }
    stream.end();
    this.#await("broker");
  }

  // What came before a close or a cut is still delivered. After a revocation or any other error, nothing is.
  #onClientGone(error: ItlsError | undefined): void {
    if (error === undefined || error.code === "connection-lost") {
      this.#isClientGone = true;
      this.#await(this.#awaited);
    } else {
      this.#release();
    }
  }

  #explain(cause: unknown): ItlsError {
    return this.#awaited === "hook"
      ? retryable("internal", `The identify, password or allowShared hook failed: ${describe(cause)}`, cause)
      : asItlsError(cause, "connect-failed", "The MQTT broker is down, or has dropped the connection");
  }

  #onOverdue(): void {
    const what = {
      client: "The client sent no whole MQTT CONNECT",
      hook: "The identify, password or allowShared hook did not return",
      broker: "The MQTT broker did not answer",
    }[this.#awaited];
    this.#fail(
      retryable("timeout", `${what} within ${this.#route.timeoutMs} ms. See timeoutMs.`),
      this.#awaited,
    );
  }

  // No CONNACK says that the broker is down: MQTT.js would take it as final, and stop reconnecting.
  #fail(error: ItlsError, culprit: Culprit): void {
    if (!this.#isOver) {
      this.#release();
      this.#connection.abort();
      this.#route.report(error, this.#connection, culprit);
    }
  }

  #release(): void {
    this.#isOver = true;
    this.#deadline.stop();
    this.#fromClient.stop();
    if (this.#broker !== undefined) {
      // After the client's own end, what is still on its way to the broker must arrive.
      this.#broker.writableEnded ? this.#broker.destroy() : resetSocket(this.#broker);
    }
  }
}
