// Which connection a datagram is for. All that it goes by can be forged, so no datagram that it sees ends or
// moves a connection whose client has proved its address.
import { randomBytes } from "node:crypto";
import type { Socket } from "node:dgram";
import type { Carrier, CarrierSink, DatagramPath, DatagramTuning } from "../../connection/carrier.js";
import { Endpoint } from "../../endpoint/endpoint.js";
import { retryable } from "../../errors.js";
import { deferred, ignore } from "../../util/async.js";
import { type Bytes, equalBytes } from "../../util/bytes.js";
import { type Accept, plainAddress } from "../port.js";
import { UdpSender } from "./sender.js";

interface Source {
  readonly address: string;
  readonly port: number;
}

const CONNECTION_ID_SIZE = 8;
// The core changes the rest of an ID, to test a client's new address.
const ROUTING_SIZE = 4;
/** Clients that have proved neither their address nor their name. Beyond this the oldest gives way. */
export const MAX_UNPROVED = 1024;
/** From this many on, a new one must prove its address before any work is done for it. */
export const CROWD = 128;
// A device that restarts has the address of a connection that still seems alive.
const MAX_AT_ONE_SOURCE = 4;
const AMPLIFICATION = 3;

const keyOf = ({ address, port }: Source): string => `${address} ${port}`;
const routingPart = (id: Uint8Array): string => Buffer.from(id).toString("hex", 0, ROUTING_SIZE);

/**
 * What may be sent to one unproved address. Each route keeps to that by itself, until a datagram has gone to
 * several, and each has counted it.
 */
interface Allowance {
  bytes: number;
  isContested: boolean;
}

class Route implements Carrier {
  readonly name = "udp";
  readonly pause = ignore;
  readonly resume = ignore;
  readonly path: DatagramPath;
  readonly id: string;
  readonly ended = deferred();
  source: Source;
  allowance: Allowance = { bytes: 0, isContested: false };
  /** Tells its hello's retransmissions from another client's hello. */
  random: Bytes | undefined;
  sink: CarrierSink | undefined;
  readonly #router: UdpRouter;
  readonly #sender: UdpSender;
  #isAborted = false;
  #hasProvedAddress = false;

  constructor(
    router: UdpRouter,
    socket: Socket,
    source: Source,
    tuning: DatagramTuning,
    connectionId: Bytes,
  ) {
    this.id = routingPart(connectionId);
    this.source = source;
    this.#router = router;
    this.#sender = new UdpSender(socket, () => this.sink?.drain());
    this.path = {
      options: { ...tuning, connectionId, address: keyOf(source) },
      isCrowded: () => router.isCrowded,
      proved: (what: "address" | "client" = "address") => {
        this.#hasProvedAddress ||= what === "address";
        router.noteProof(this);
      },
    };
  }

  get writable(): boolean {
    return !this.#isAborted && this.#sender.writable;
  }

  start(sink: CarrierSink): void {
    this.sink = sink;
  }

  write(bytes: Bytes): void {
    if (!this.#isAborted && (this.#hasProvedAddress || this.#spend(bytes.length))) {
      this.#sender.send(bytes, this.source);
    }
  }

  #spend(size: number): boolean {
    const { allowance } = this;
    if (allowance.isContested && allowance.bytes < size) {
      return false;
    }
    allowance.bytes -= size;
    return true;
  }

  close(): void {
    this.#sender.afterSending(this.ended.resolve);
  }

  abort(): void {
    this.#isAborted = true;
    this.#router.forget(this);
    this.close();
  }
}

export class UdpRouter {
  readonly #socket: Socket;
  readonly #tuning: DatagramTuning;
  readonly #accept: Accept;
  readonly #byId = new Map<string, Route>();
  /** The one whose hello came last is last. */
  readonly #bySource = new Map<string, Route[]>();
  readonly #unproved = new Set<Route>();
  #isEnding = false;

  constructor(socket: Socket, tuning: DatagramTuning, accept: Accept) {
    this.#socket = socket;
    this.#tuning = tuning;
    this.#accept = accept;
  }

  get isCrowded(): boolean {
    return this.#unproved.size > CROWD;
  }

  route(datagram: Uint8Array, { address, port }: Source): void {
    // Nothing can be sent to port 0.
    if (port === 0) {
      return;
    }
    const source = { address, port };
    const seen = Endpoint.inspectDatagram(datagram, CONNECTION_ID_SIZE);
    if (seen.kind === "connection-id") {
      const route = this.#byId.get(routingPart(seen.connectionId));
      route?.sink?.data(datagram, () => this.#follow(route, source), keyOf(source));
    } else if (seen.kind === "hello") {
      const route = this.#routeForHello(source, seen.random);
      this.#deliver(datagram, route === undefined ? [] : [route]);
    } else {
      this.#deliver(datagram, this.#at(source));
    }
  }

  #deliver(datagram: Uint8Array, routes: readonly Route[]): void {
    const allowance = routes.at(-1)?.allowance;
    if (allowance !== undefined) {
      allowance.bytes += AMPLIFICATION * datagram.length;
      allowance.isContested ||= routes.length > 1;
    }
    for (const route of routes) {
      route.sink?.data(datagram, undefined, keyOf(route.source));
    }
  }

  noteProof(route: Route): void {
    this.#unproved.delete(route);
  }

  forget(route: Route): void {
    this.#byId.delete(route.id);
    this.#unproved.delete(route);
    this.#unlist(route);
  }

  /** Takes no more clients, and resolves when all have ended. */
  async end(): Promise<void> {
    this.#isEnding = true;
    await Promise.all([...this.#byId.values()].map(({ ended }) => ended.promise));
    for (const route of this.#byId.values()) {
      route.abort();
    }
  }

  #at(source: Source): readonly Route[] {
    return this.#bySource.get(keyOf(source)) ?? [];
  }

  /** Only a hello's first fragment has its `random`. */
  #routeForHello(source: Source, random: Bytes | undefined): Route | undefined {
    const routes = this.#at(source);
    const known =
      random === undefined
        ? routes.at(-1)
        : (routes.find((route) => equalBytes(route.random, random)) ??
          routes.find((route) => route.random === undefined));
    const route = known ?? (this.#isEnding ? undefined : this.#admit(source));
    if (route !== undefined) {
      route.random ??= random;
    }
    // Its other fragments follow, whatever hello has come in between.
    if (known !== undefined && known !== routes.at(-1)) {
      this.#unlist(known);
      this.#list(known);
    }
    return route;
  }

  #unusedId(): Bytes {
    const id = randomBytes(CONNECTION_ID_SIZE);
    return this.#byId.has(routingPart(id)) ? this.#unusedId() : id;
  }

  #admit(source: Source): Route {
    const route = new Route(this, this.#socket, source, this.#tuning, this.#unusedId());
    const [oldest] = this.#unproved;
    if (oldest !== undefined && this.#unproved.size >= MAX_UNPROVED) {
      this.#evict(oldest);
    }
    this.#byId.set(route.id, route);
    this.#unproved.add(route);
    this.#list(route);
    this.#accept(route, plainAddress(source.address));
    return route;
  }

  #evict(unproved: Route): void {
    unproved.abort();
    unproved.sink?.gone(
      retryable("overloaded", "The UDP port has too many handshakes from unproved addresses."),
    );
  }

  #list(route: Route): void {
    const others = this.#at(route.source);
    route.allowance = others[0]?.allowance ?? route.allowance;
    if (others.length >= MAX_AT_ONE_SOURCE) {
      const unproved = others.find((other) => this.#unproved.has(other));
      if (unproved === undefined) {
        this.#unlist(others[0] as Route); // its connection ID still finds it
      } else {
        this.#evict(unproved);
      }
    }
    this.#bySource.set(keyOf(route.source), [...this.#at(route.source), route]);
  }

  #unlist(route: Route): void {
    const others = this.#at(route.source).filter((other) => other !== route);
    if (others.length === 0) {
      this.#bySource.delete(keyOf(route.source));
    } else {
      this.#bySource.set(keyOf(route.source), others);
    }
  }

  #follow(route: Route, source: Source): void {
    if (route.source.port !== source.port || route.source.address !== source.address) {
      this.#unlist(route);
      route.source = source;
      this.#list(route);
    }
  }
}
