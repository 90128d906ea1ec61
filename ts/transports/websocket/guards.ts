// Bounds on what `ws` holds for a peer, below iTLS and out of its sight.
import type { Socket } from "node:net";
import type { WebSocket } from "ws";

const MAX_BYTES_BEFORE_PROOF = 2 ** 20;
const MAX_BYTES_OF_ALL = 256 * 2 ** 20;
// Room for a hello and its early data, however much the others have sent.
const SURE_BYTES = 64 * 1024;

/** `ws` holds a whole WebSocket message before passing it on, so a stranger's is cut off at the socket. */
export class UnprovedBudget {
  #total = 0;

  watch(socket: Socket, proved: Promise<unknown>, onExcess: (size: number) => void): void {
    let own = 0;
    const release = (): void => {
      socket.off("data", count);
      this.#total -= own;
      own = 0;
    };
    const count = ({ length }: Buffer): void => {
      own += length;
      this.#total += length;
      if (own > (this.#total > MAX_BYTES_OF_ALL ? SURE_BYTES : MAX_BYTES_BEFORE_PROOF)) {
        onExcess(own);
        release();
        socket.destroy();
      }
    };
    socket.on("data", count);
    proved.then(release);
  }
}

/** For each socket whose last pong is not out yet, the latest ping since. */
const unanswered = /* @__PURE__ */ new WeakMap<WebSocket, Buffer | undefined>();

/**
 * A `ping` listener, in place of `autoPong`, which queues without end for a peer that does not read. RFC 6455,
 * section 5.5.3, allows answering only the latest.
 */
export function answerPing(this: WebSocket, data: Buffer): void {
  if (unanswered.has(this)) {
    unanswered.set(this, data);
    return;
  }
  unanswered.set(this, undefined);
  this.pong(data, undefined, () => {
    const latest = unanswered.get(this);
    unanswered.delete(this);
    if (latest !== undefined) {
      answerPing.call(this, latest);
    }
  });
}
