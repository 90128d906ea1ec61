// The local UDP port of `itls tunnel`. Each address and port that sends to it is a flow, with a connection of its own.
import { createSocket, type RemoteInfo, type Socket } from "node:dgram";
import { once } from "node:events";
import { resolveHost } from "../../transports/addresses.js";
import { cannotListen, plainAddress, urlOfAddress } from "../../transports/port.js";
import { ignore, onAbort, unlessAborted } from "../../util/async.js";
import { sleep, Watchdog, within } from "../../util/timer.js";
import type { Address } from "../arguments.js";
import type { Journal } from "../daemon/journal.js";
import { explainRefusal } from "../peer.js";
import { DatagramChannel } from "./datagram-channel.js";
import type { Dial } from "./dialler.js";
import type { LocalPort } from "./tcp-listener.js";

// Fewer than the 128 connections that a gateway allows one identity.
const MAX_FLOWS = 100;
const MAX_WAITING_DATAGRAMS = 64;
const IDLE_MS = 10 * 60_000;
// A sender that never stops must not cost a failed handshake for each datagram.
const RETRY_MS = 1000;
const CLOSE_MS = 2000;

class Flow {
  readonly ended: Promise<void>;
  readonly #stop = new AbortController();
  readonly #idleness = new Watchdog(
    "background",
    () => IDLE_MS,
    () => this.stop(),
  );
  readonly #report: (error: unknown) => void;
  readonly #waiting: Buffer[] = [];
  #channel: DatagramChannel | undefined;

  constructor(dial: Dial, reply: (datagram: Uint8Array) => void, report: (error: unknown) => void) {
    this.#report = report;
    this.#idleness.check();
    this.ended = this.#run(dial, reply)
      .catch((error) => {
        if (!this.isStopped) {
          report(error);
        }
        return sleep(RETRY_MS, this.#stop.signal);
      })
      .finally(() => this.#idleness.stop());
  }

  get isStopped(): boolean {
    return this.#stop.signal.aborted;
  }

  send(datagram: Buffer): void {
    this.#idleness.touch();
    const error = this.#channel?.send(datagram);
    if (error !== undefined) {
      this.#report(error);
    } else if (this.#channel === undefined && this.#waiting.length < MAX_WAITING_DATAGRAMS) {
      this.#waiting.push(datagram);
    }
  }

  stop(): void {
    this.#stop.abort();
  }

  async #run(dial: Dial, reply: (datagram: Uint8Array) => void): Promise<void> {
    const { signal } = this.#stop;
    const connection = await dial(signal);
    onAbort(signal, () => connection.close());
    // On datagrams, what overtook the handshake's last flight would be lost.
    if (!connection.reliable) {
      await unlessAborted(connection.confirmed, signal);
    }
    this.#channel = new DatagramChannel(connection);
    for (const datagram of this.#waiting.splice(0)) {
      this.send(datagram);
    }
    for await (const datagram of this.#channel.received()) {
      this.#idleness.touch();
      reply(datagram);
    }
    const { error } = await connection.closed;
    if (error !== undefined) {
      throw error;
    }
  }
}

async function bind({ host, port }: Address): Promise<Socket> {
  let socket: Socket | undefined;
  try {
    const { address, family } = await resolveHost(host);
    socket = createSocket(family === 6 ? "udp6" : "udp4").on("error", ignore);
    const listening = once(socket, "listening");
    socket.bind(port, address);
    await listening;
    return socket;
  } catch (cause) {
    socket?.close();
    throw cannotListen(host, port, cause);
  }
}

export async function listenForDatagrams(listen: Address, dial: Dial, journal: Journal): Promise<LocalPort> {
  const socket = await bind(listen);
  /** The one that has gone longest without sending comes first. */
  const flows = new Map<string, Flow>();
  let isClosed = false;

  const open = (key: string, { address, port }: RemoteInfo): Flow => {
    const info = { peer: undefined, remoteAddress: plainAddress(address) };
    const flow = new Flow(
      dial,
      (datagram) => isClosed || socket.send(datagram, port, address, ignore),
      (error) => journal.onError(explainRefusal(error), info),
    );
    flow.ended.then(() => flows.get(key) === flow && flows.delete(key));
    return flow;
  };

  socket.on("message", (datagram, sender) => {
    // Nothing can be sent back to port 0.
    if (sender.port === 0) {
      return;
    }
    const key = `${sender.address} ${sender.port}`;
    const known = flows.get(key);
    const flow = known === undefined || known.isStopped ? open(key, sender) : known;
    flows.delete(key);
    flows.set(key, flow);
    flow.send(datagram);
    if (flows.size > MAX_FLOWS) {
      const [oldestKey, oldest] = flows.entries().next().value as [string, Flow];
      flows.delete(oldestKey);
      oldest.stop();
    }
  });
  return {
    url: urlOfAddress("udp", socket.address()),
    // A flow has no end to wait for.
    async close() {
      isClosed = true;
      socket.close();
      for (const flow of flows.values()) {
        flow.stop();
      }
      await within(CLOSE_MS, Promise.all([...flows.values()].map(({ ended }) => ended))).catch(ignore);
    },
  };
}
