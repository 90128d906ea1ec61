// iDTLS on a client's UDP socket.

import { createSocket, type Socket } from "node:dgram";
import { once } from "node:events";
import type {
  Carrier,
  CarrierSink,
  DatagramPath,
  DatagramTuning,
  DialOptions,
} from "../../connection/carrier.js";
import { invalidArgument } from "../../errors.js";
import { ignore, unlessAborted } from "../../util/async.js";
import { type Bytes, NO_BYTES } from "../../util/bytes.js";
import { resolveHost } from "../addresses.js";
import { unreachable } from "../url.js";
import { UdpSender } from "./sender.js";

class UdpCarrier implements Carrier {
  readonly name = "udp";
  readonly path: DatagramPath;
  readonly pause = ignore;
  readonly resume = ignore;
  readonly #url: URL;
  readonly #socket: Socket;
  readonly #sender: UdpSender;
  #sink!: CarrierSink;
  #hasHeard = false;
  #isAborted = false;

  constructor(url: URL, socket: Socket, tuning: DatagramTuning | undefined) {
    // An empty ID asks the gateway for one of its own. This socket has only the one connection.
    this.path = { options: { ...tuning, connectionId: NO_BYTES } };
    this.#url = url;
    this.#socket = socket;
    this.#sender = new UdpSender(socket, () => this.#sink.drain());
  }

  get writable(): boolean {
    return !this.#isAborted && this.#sender.writable;
  }

  start(sink: CarrierSink): void {
    this.#sink = sink;
    this.#socket.on("message", (datagram) => {
      this.#hasHeard = true;
      sink.data(datagram);
    });
    this.#socket.on("error", (cause) => this.#onError(cause));
  }

  // ICMP can be forged, or be about a passing fault, so it counts only until the gateway has answered.
  #onError(cause: Error): void {
    if (!this.#hasHeard) {
      this.#sink.gone(unreachable(this.#url, cause));
    }
  }

  write(bytes: Bytes): void {
    this.#sender.send(bytes, undefined, (cause) => this.#onError(cause));
  }

  close(): void {
    this.#socket.unref();
  }

  abort(): void {
    if (!this.#isAborted) {
      this.#isAborted = true;
      this.#sender.afterSending(() => this.#socket.close());
    }
  }
}

export async function dialUdp(url: URL, { datagrams, signal }: DialOptions): Promise<Carrier> {
  if (url.hostname === "" || Number(url.port) === 0) {
    throw invalidArgument("A UDP URL needs a host and a port, as in udp://host:4433.");
  }
  const failed = (cause: unknown): Promise<never> => Promise.reject(unreachable(url, cause));
  const { address, family } = await unlessAborted(resolveHost(url.hostname).catch(failed), signal);
  const socket = createSocket(family === 6 ? "udp6" : "udp4");
  socket.connect(Number(url.port), address);
  await once(socket, "connect").catch((cause) => {
    socket.close();
    return failed(cause);
  });
  return new UdpCarrier(url, socket, datagrams);
}
