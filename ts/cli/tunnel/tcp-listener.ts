// The local TCP port of `itls tunnel`. Each socket gets a connection of its own.
import { createServer, type Socket } from "node:net";
import { plainAddress, startListening, stopListening, urlOfServer } from "../../transports/port.js";
import { resetSocket, TCP_OPTIONS } from "../../transports/tcp/net.js";
import { ignore } from "../../util/async.js";
import { within } from "../../util/timer.js";
import type { Address } from "../arguments.js";
import type { Journal } from "../daemon/journal.js";
import { explainRefusal } from "../peer.js";
import type { Dial } from "./dialler.js";
import { joinStream } from "./join-stream.js";

const ALERTS_MS = 1000;

export interface LocalPort {
  readonly url: string;
  /** Takes no more callers, and gives those that it has this long to finish. */
  close(limitMs: number): Promise<void>;
}

export async function listenForStreams(
  { host, port }: Address,
  dial: Dial,
  journal: Journal,
): Promise<LocalPort> {
  const streams = new Map<Socket, Promise<unknown>>();

  const carry = async (socket: Socket): Promise<void> => {
    const remoteAddress = plainAddress(socket.remoteAddress);
    const report = (error: unknown): void =>
      journal.onError(explainRefusal(error), { peer: undefined, remoteAddress });
    const left = new AbortController();
    socket.on("error", ignore).on("close", () => left.abort());
    try {
      const error = await joinStream(await dial(left.signal), socket);
      if (error !== undefined) {
        report(error);
      }
    } catch (error) {
      if (!left.signal.aborted) {
        report(error);
      }
      resetSocket(socket);
    }
  };

  const server = createServer(TCP_OPTIONS, (socket) => {
    streams.set(
      socket,
      carry(socket).finally(() => streams.delete(socket)),
    );
  });
  await startListening(server, host, port);
  return {
    url: urlOfServer("tcp", server) as string,
    async close(limitMs) {
      stopListening(server);
      const ended = Promise.all(streams.values());
      await within(limitMs, ended).catch(() => {
        for (const socket of streams.keys()) {
          resetSocket(socket);
        }
        return within(ALERTS_MS, ended).catch(ignore);
      });
    },
  };
}
