// A real client and a real gateway on a faulty link, and what becomes of each reading. It uses only the public API.
import {
  Authority,
  type Client,
  type Connection,
  createClient,
  createGateway,
  type Gateway,
  type ItlsCredential,
  MemoryStore,
  type Trace,
} from "itls";
import type { Side } from "itls/lab";
import { FaultyLink } from "./link.js";

/** Readings are padded to this size, which no control record reaches, so that a trace can tell them apart. */
const READING_SIZE = 100;

export interface Reading {
  /** Counts from 1. */
  readonly number: number;
  readonly celsius: number;
  /** How many times the client has written it to a connection. */
  sends: number;
  /** Each time that the gateway's handler was given it. */
  readonly deliveries: { readonly id: string; readonly redelivered: boolean }[];
  isAcknowledged: boolean;
}

/** Records that one side has just written. */
export type Transmission =
  | { readonly from: Side; readonly kind: "handshake" | "control" }
  | { readonly from: "client"; readonly kind: "readings"; readonly readings: readonly Reading[] };

export interface RunOptions {
  readonly latencyMs: number;
  /** How long a stopped gateway stays down. */
  readonly downMs: number;
  /** After how much silence a side pings, and how long it then waits. */
  readonly silenceMs: number;
  onChange(): void;
  onTransmission(transmission: Transmission): void;
}

export class DeliveryRun {
  readonly readings: Reading[] = [];
  readonly link: FaultyLink;
  readonly client: Client;
  gatewayState: "running" | "closing" | "down" | "ended" = "running";
  readonly #options: RunOptions;
  readonly #credential: ItlsCredential;
  #gateway: Gateway;
  /** Records with a reading that the client has written in this turn. */
  #written = 0;

  /** The keys are new for each run. */
  static async start(options: RunOptions): Promise<DeliveryRun> {
    const authority = await Authority.create({ domain: "plant.example" });
    const sensor = await authority.issue("sensor-17");
    return new DeliveryRun(sensor, await authority.issue("gateway", { role: "server" }), options);
  }

  private constructor(sensor: ItlsCredential, gateway: ItlsCredential, options: RunOptions) {
    const { latencyMs, silenceMs, onChange } = options;
    this.#options = options;
    this.#credential = gateway;
    this.#gateway = this.#newGateway();
    this.link = new FaultyLink(latencyMs);
    this.client = createClient(() => this.#dial(), {
      credential: sensor,
      peer: "gateway",
      store: new MemoryStore(),
      // The defaults suit a real network, where finding a dead link takes a minute or more.
      liveness: { intervalMs: silenceMs, timeoutMs: silenceMs },
      handshakeTimeoutMs: 2 * silenceMs,
      closeTimeoutMs: silenceMs,
      backoff: { minMs: latencyMs, maxMs: 2 * latencyMs },
      // After a crash it warns that messages from the gateway may be missing. This gateway sends none.
      onWarning() {},
      trace: (trace) => this.#trace("client", trace),
    });
    this.client.on("state", onChange);
  }

  takeReading(): void {
    const number = this.readings.length + 1;
    const celsius = 4 + Math.sin(number / 3);
    const reading: Reading = { number, celsius, sends: 0, deliveries: [], isAcknowledged: false };
    this.readings.push(reading);
    void this.client.send(JSON.stringify({ number, celsius }).padEnd(READING_SIZE));
    this.client.flush().then(
      () => {
        reading.isAcknowledged = true;
        this.#options.onChange();
      },
      // The client has closed or failed, which its state says.
      () => {},
    );
    this.#options.onChange();
  }

  /** The next gateway has the same key and an empty memory. In a crash, the old one's last words reach nobody. */
  async restartGateway(how: "gracefully" | "crash"): Promise<void> {
    if (this.gatewayState !== "running") return;
    const { downMs, silenceMs } = this.#options;
    if (how === "crash") this.link.cut();
    this.#setGatewayState(how === "crash" ? "down" : "closing");
    await this.#gateway.close({ timeoutMs: how === "crash" ? 1 : 2 * silenceMs });
    this.#setGatewayState("down");
    await new Promise((resolve) => setTimeout(resolve, downMs));
    this.#setGatewayState("running");
  }

  /** Whatever is unacknowledged is given up. */
  async stop(): Promise<void> {
    this.gatewayState = "ended";
    this.link.cut();
    await Promise.allSettled([this.client.close(), this.#gateway.close({ timeoutMs: 1 })]);
  }

  #setGatewayState(state: "running" | "closing" | "down"): void {
    if (this.gatewayState === "ended") return;
    if (state === "running") this.#gateway = this.#newGateway();
    this.gatewayState = state;
    this.#options.onChange();
  }

  #newGateway(): Gateway {
    const trace = (trace: Trace): void => this.#trace("server", trace);
    // Connections fail here on purpose.
    const onError = (): void => {};
    return createGateway({ credential: this.#credential, trace, onError }, (connection) =>
      this.#serve(connection),
    );
  }

  async #serve(connection: Connection): Promise<void> {
    for await (const message of connection) {
      const { id, redelivered } = message;
      this.readings[JSON.parse(message.text()).number - 1]?.deliveries.push({ id, redelivered });
      this.#options.onChange();
    }
  }

  #dial(): ReturnType<FaultyLink["open"]>["client"] {
    if (this.gatewayState !== "running") throw new Error("The gateway is down.");
    const { client, server } = this.link.open();
    void this.#gateway.accept(server);
    return client;
  }

  #trace(from: Side, trace: Trace): void {
    if (trace.kind !== "record" || trace.direction !== "sent") return;
    if (trace.contentType === "handshake") {
      this.#options.onTransmission({ from, kind: "handshake" });
    } else if (from === "server" || trace.size < READING_SIZE) {
      this.#options.onTransmission({ from, kind: "control" });
    } else if (this.#written++ === 0) {
      queueMicrotask(() => this.#countSends());
    }
  }

  /** Records are encrypted. But a client writes all that is waiting, in order, so these held the newest readings. */
  #countSends(): void {
    const readings = this.readings.slice(-this.#written);
    this.#written = 0;
    for (const reading of readings) reading.sends++;
    this.#options.onTransmission({ from: "client", kind: "readings", readings });
    this.#options.onChange();
  }
}
