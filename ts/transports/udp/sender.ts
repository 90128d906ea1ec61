import type { Socket } from "node:dgram";
import { webGlobal } from "../../util/globals.js";

// A send to a free socket is done at once, so a loop that awaits each would never let anything else run.
const BURST = 32;

/** Sends datagrams a burst at a time. One that cannot be sent is lost, as any other may be. */
export class UdpSender {
  readonly #socket: Socket;
  readonly #onDrain: () => void;
  #burst = 0;
  #unsent = 0;
  #whenIdle: (() => void) | undefined;

  constructor(socket: Socket, onDrain: () => void) {
    this.#socket = socket;
    this.#onDrain = onDrain;
  }

  get writable(): boolean {
    return this.#burst < BURST;
  }

  /** With no `to`, the socket is connected. `onError` hears of what the network has reported. */
  send(bytes: Uint8Array, to?: { address: string; port: number }, onError?: (error: Error) => void): void {
    const sent = (error: Error | null): void => {
      if (error !== null) {
        onError?.(error);
      }
      if (--this.#unsent === 0) {
        this.#onIdle();
      }
    };
    this.#burst++;
    this.#unsent++;
    if (to === undefined) {
      this.#socket.send(bytes, sent);
    } else {
      this.#socket.send(bytes, to.port, to.address, sent);
    }
  }

  /** Calls `action` when the socket has taken all that was sent. */
  afterSending(action: () => void): void {
    if (this.#unsent === 0) {
      action();
    } else {
      this.#whenIdle = action;
    }
  }

  #onIdle(): void {
    const action = this.#whenIdle;
    this.#whenIdle = undefined;
    action?.();
    if (this.writable) {
      this.#burst = 0;
    } else {
      webGlobal("setImmediate")(() => {
        this.#burst = 0;
        this.#onDrain();
      });
    }
  }
}
