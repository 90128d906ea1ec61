// The calls that send, as a connection and a client both offer them.

import type { Message } from "../delivery/message.js";
import { Outgoing } from "../delivery/outgoing.js";
import { type ItlsError, retryable } from "../errors.js";
import { type ConnectionSettings, delayOption } from "../options/connection.js";
import { type Data, payloadOf } from "../options/payload.js";
import { deferred, handled, onAbort } from "../util/async.js";
import { checkOptions, flagOption } from "../util/options.js";
import { Timer } from "../util/timer.js";

export interface SendOptions {
  /** False for a message that had better be lost than repeated. If it is ever in doubt, it is given up. */
  redeliver?: boolean | undefined;
}

export interface RequestOptions extends SendOptions {
  /** From the call to the answer, across reconnects. Default 30,000. */
  timeoutMs?: number | undefined;
  signal?: AbortSignal | undefined;
}

export interface Sender {
  /** Puts an entry into a session, or throws. */
  submit(entry: Outgoing): void;
  readonly warn: ConnectionSettings["warn"];
}

/** A promise that knows whether anyone has asked for its outcome. */
class WatchedPromise extends Promise<undefined> {
  isObserved = false;

  // biome-ignore lint/suspicious/noThenProperty: it is a promise, and `await` calls this on a subclass.
  override then<A, B>(
    onFulfilled?: ((value: undefined) => A | PromiseLike<A>) | null,
    onRejected?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.isObserved = true;
    return super.then(onFulfilled, onRejected);
  }
}

/** If nobody awaits it, later messages would go as if nothing were missing, so that gets a warning. */
function refuse(sender: Sender, error: ItlsError): Promise<void> {
  if (error.code !== "message-too-large" && error.code !== "queue-full") {
    return handled(Promise.reject(error));
  }
  const refusal = handled(new WatchedPromise((_resolve, reject) => reject(error))) as WatchedPromise;
  refusal.isObserved = false; // `handled` has just called `then`
  const warn = (): void => sender.warn("undelivered", `A message was not sent. ${error.message}`, error);
  // `await` asks one microtask from now.
  queueMicrotask(() => queueMicrotask(() => refusal.isObserved || warn()));
  return refusal;
}

export const REQUEST_TIMEOUT_MS = 30_000;

function entryFor(data: Data, options: SendOptions | undefined): Outgoing {
  const entry = new Outgoing(payloadOf(data));
  entry.mayRepeat = flagOption(options?.redeliver, "redeliver") ?? true;
  return entry;
}

/** Turns what `action` throws into a rejection, which does not end the process if nobody waits for it. */
export function promised<T>(action: () => Promise<T>): Promise<T> {
  try {
    return action();
  } catch (error) {
    return handled(Promise.reject(error));
  }
}

/** A wrong argument throws at once, since a rejection that nobody awaits would go unseen. */
export function send(sender: Sender, data: Data, options: SendOptions | undefined): Promise<void> {
  // Anything but an object is ignored, so that `send` can be an event's listener.
  const given = typeof options === "object" && options !== null ? options : undefined;
  if (given !== undefined) {
    checkOptions(given, ["redeliver"], "send");
  }
  const entry = entryFor(data, given);
  try {
    sender.submit(entry);
    return entry.sent.promise;
  } catch (error) {
    return refuse(sender, error as ItlsError);
  }
}

/** Makes the entry a request. Once its caller has stopped waiting, it is not sent, or not sent again. */
export function awaitAnswer(entry: Outgoing, timeoutMs: number, signal?: AbortSignal): Promise<Message> {
  const answer = deferred<Message>();
  const timer = new Timer("foreground");
  entry.answer = answer;
  timer.set(timeoutMs, () =>
    entry.withdraw(retryable("timeout", `The request was not answered within ${timeoutMs} ms.`)),
  );
  const unlisten = onAbort(signal, (error) => entry.withdraw(error));
  const stop = (): void => {
    timer.clear();
    unlisten();
  };
  answer.promise.then(stop, stop);
  return answer.promise;
}

export function request(sender: Sender, data: Data, options: RequestOptions = {}): Promise<Message> {
  return promised(() => {
    checkOptions(options, ["redeliver", "timeoutMs", "signal"], "request");
    const entry = entryFor(data, options);
    const timeoutMs = delayOption(options.timeoutMs, "timeoutMs") ?? REQUEST_TIMEOUT_MS;
    const answer = awaitAnswer(entry, timeoutMs, options.signal);
    try {
      if (entry.state === "kept") {
        sender.submit(entry);
      }
    } catch (error) {
      entry.answer?.reject(error);
    }
    return answer;
  });
}
