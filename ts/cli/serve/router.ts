// Leads each client of `itls serve` to its service.
import type { Socket } from "node:net";
import type { Connection } from "../../connection/connection.js";
import { ItlsError, retryable } from "../../errors.js";
import type { AuthorizeInfo } from "../../gateway/options.js";
import type { IdentityPeer, Peer } from "../../keys/peer.js";
import { reserveDescriptor } from "../../transports/descriptors.js";
import { ignore } from "../../util/async.js";
import { NO_BYTES } from "../../util/bytes.js";
import { within } from "../../util/timer.js";
import type { Journal } from "../daemon/journal.js";
import { hasSession, joinStream } from "../tunnel/join-stream.js";
import { dialTcpBackend, dialUdpBackend, forwardDatagrams } from "./backends.js";
import { proxyHeader } from "./proxy-protocol.js";
import type { Service } from "./services.js";

/** What is to be done with a client once it is accepted. It is the connection's context. */
export type Route = (connection: Connection) => Promise<unknown>;

async function echo(connection: Connection): Promise<void> {
  for await (const message of connection) {
    await connection.send(message.data);
  }
}

export class Router {
  /** Those that the gateway must offer. */
  readonly protocols: string[];
  readonly #services: readonly Service[];
  readonly #allowShared: string[] | undefined;
  readonly #journal: Journal;
  /** The forwarded TCP streams, each with the promise of its end. */
  readonly #streams = new Map<Connection, Promise<unknown>>();
  readonly #brokerSockets = new WeakMap<Connection, () => Socket>();
  #joinToBroker: Route | undefined;
  #isDraining = false;

  private constructor(services: readonly Service[], allowShared: string[] | undefined, journal: Journal) {
    this.protocols = services.flatMap(({ protocols }) => protocols.filter((each) => each !== undefined));
    this.#services = services;
    this.#allowShared = allowShared;
    this.#journal = journal;
  }

  static async open(
    services: readonly Service[],
    allowShared: string[] | undefined,
    journal: Journal,
  ): Promise<Router> {
    const router = new Router(services, allowShared, journal);
    if (services.some(({ kind }) => kind === "mqtt")) {
      await router.#loadMqtt();
    }
    return router;
  }

  get isDraining(): boolean {
    return this.#isDraining;
  }

  /**
   * The gateway's `authorize`. Byte streams and some peers have no acknowledgements, and take their acceptance to
   * mean that they are heard. So the backend is reached first, and a client is told to try again while it is down.
   */
  async admit(peer: Peer, { alpn, reliable, signal }: AuthorizeInfo): Promise<Route> {
    const service = this.#services.find(({ protocols }) => protocols.includes(alpn));
    if (this.#isDraining) {
      throw retryable("closed", "The gateway is shutting down.");
    }
    if (service === undefined) {
      throw new ItlsError("access-denied", "The client named no service, and each --forward has a name.");
    }
    if (!service.allows(peer as IdentityPeer)) {
      throw new ItlsError(
        "access-denied",
        `No --allow lets this name reach ${service.name || "the service"}.`,
      );
    }
    if (service.kind === "echo") {
      return echo;
    }
    const { backend, kind, tellsCaller } = service;
    const headerFor = (connection: Connection): Uint8Array =>
      tellsCaller ? proxyHeader(connection, backend.transport) : NO_BYTES;
    if (backend.transport === "udp") {
      const socket = await dialUdpBackend(backend, signal);
      return (connection) => {
        reserveDescriptor(connection);
        return forwardDatagrams(connection, socket, backend, headerFor(connection), this.#journal);
      };
    }
    if (!reliable) {
      throw new ItlsError(
        "unsupported",
        "The service is on TCP, and a client on datagrams is no byte stream.",
      );
    }
    const takeSocket = await dialTcpBackend(backend, signal, kind === "forward");
    return (connection) => {
      if (kind === "forward") {
        return this.#forward(connection, takeSocket(), headerFor(connection));
      }
      this.#brokerSockets.set(connection, takeSocket);
      return (this.#joinToBroker as Route)(connection);
    };
  }

  /** Refuses new clients, and gives the forwarded streams this long to end by themselves. */
  async drain(limitMs: number): Promise<void> {
    this.#isDraining = true;
    // A session loses nothing by moving to another gateway now.
    const awaited = [...this.#streams].filter(([connection]) => !hasSession(connection));
    await within(limitMs, Promise.all(awaited.map(([, ended]) => ended))).catch(ignore);
    for (const connection of this.#streams.keys()) {
      // A close would say that the stream was whole. Only messages without acknowledgements are safer with one.
      if (!hasSession(connection) && (connection.acknowledged || connection.alpn !== undefined)) {
        connection.abort();
      }
    }
  }

  #forward(connection: Connection, socket: Socket, header: Uint8Array): Promise<unknown> {
    reserveDescriptor(connection);
    if (header.length > 0) {
      socket.write(header);
    }
    const ended = joinStream(connection, socket).finally(() => this.#streams.delete(connection));
    this.#streams.set(connection, ended);
    return ended;
  }

  async #loadMqtt(): Promise<void> {
    const { mqttHandler } = await import("../../mqtt/gateway.js");
    this.#joinToBroker = mqttHandler({
      broker: (connection) => (this.#brokerSockets.get(connection) as () => Socket)(),
      allowShared: this.#allowShared,
      onError: this.#journal.onError,
    });
  }
}
