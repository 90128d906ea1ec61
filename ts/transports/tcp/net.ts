import { Socket } from "node:net";
import type { Duplex } from "node:stream";

// Half-open, so that a peer's FIN behind its close_notify does not cut this side's last words. Keep-alive is
// all the liveness that a connection with ALPN has.
export const TCP_OPTIONS = {
  allowHalfOpen: true,
  noDelay: true,
  keepAlive: true,
  keepAliveInitialDelay: 60_000,
};

/**
 * Ends a stream now, with a reset if it is a TCP socket. A plain close would wait in the kernel behind what the peer
 * has not read yet, and would look like the end of the stream.
 */
export function resetSocket(stream: Duplex): void {
  const isTcp = stream instanceof Socket && !("encrypted" in stream) && stream.remotePort !== undefined;
  // Node fails to reset a socket whose shutdown is under way.
  const isShuttingDown = stream.writableEnded && !stream.writableFinished && stream.writableLength === 0;
  if (isTcp && !stream.destroyed && !isShuttingDown) {
    stream.resetAndDestroy();
  } else {
    stream.destroy();
  }
}
