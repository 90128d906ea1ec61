// Chooses among a gateway's URLs. Only the carriers race: the hello, with its ticket and early data, goes to the
// winner alone.
import type { Carrier, CarrierSink } from "../connection/carrier.js";
import { asItlsError, ItlsError, retryable } from "../errors.js";
import { deferred, ignore, onAbort, unlessAborted } from "../util/async.js";
import type { Bytes } from "../util/bytes.js";
import { Timer } from "../util/timer.js";

export type Dial<Way> = (way: Way, signal: AbortSignal) => Carrier | Promise<Carrier>;

/** Starts a carrier to see it open, and keeps what else it says for the connection that takes it over. */
class RacingCarrier implements Carrier {
  readonly opened = deferred();
  readonly #carrier: Carrier;
  #sink: CarrierSink | undefined;
  #pendingEvents: ((sink: CarrierSink) => void)[] = [];

  constructor(carrier: Carrier) {
    this.#carrier = carrier;
    carrier.start({
      data: (bytes) => this.#tell((sink) => sink.data(bytes)),
      drain: () => {
        this.opened.resolve();
        this.#tell((sink) => sink.drain());
      },
      end: () => this.#tell((sink) => sink.end()),
      gone: (error) => {
        this.opened.reject(error ?? retryable("connect-failed", "The carrier closed before it opened."));
        this.#tell((sink) => sink.gone(error));
      },
      leave: ignore,
    });
    if (carrier.writable) {
      this.opened.resolve();
    }
  }

  get name(): Carrier["name"] {
    return this.#carrier.name;
  }

  get path(): Carrier["path"] {
    return this.#carrier.path;
  }

  get writable(): boolean {
    return this.#carrier.writable;
  }

  #tell(event: (sink: CarrierSink) => void): void {
    if (this.#sink === undefined) {
      this.#pendingEvents.push(event);
    } else {
      event(this.#sink);
    }
  }

  start(sink: CarrierSink): void {
    queueMicrotask(() => {
      this.#sink = sink;
      for (const event of this.#pendingEvents.splice(0)) {
        event(sink);
      }
    });
  }

  write(bytes: Bytes): void {
    this.#carrier.write(bytes);
  }

  pause(): void {
    this.#carrier.pause();
  }

  resume(): void {
    this.#carrier.resume();
  }

  close(): void {
    this.#carrier.close();
  }

  abort(): void {
    this.#carrier.abort();
  }
}

async function open<Way>(dial: Dial<Way>, way: Way, signal: AbortSignal): Promise<Carrier> {
  const carrier = new RacingCarrier(await dial(way, signal));
  try {
    await unlessAborted(carrier.opened.promise, signal);
    return carrier;
  } catch (error) {
    carrier.abort();
    throw error;
  }
}

function allFailed(errors: readonly ItlsError[]): ItlsError {
  // A carrier that this platform lacks says the least.
  const { code } = errors.find((error) => error.retryable) ?? (errors[0] as ItlsError);
  return new ItlsError(code, `No URL could be used. ${errors.map(({ message }) => message).join(" ")}`, {
    retryable: errors.some((error) => error.retryable),
    cause: new AggregateError(errors),
  });
}

/** Tries each URL or address when the one before has failed or has had its head start, and keeps the first that opens. */
export function firstToOpen<Way>(
  ways: readonly Way[],
  dial: Dial<Way>,
  headStartMs: number,
  signal: AbortSignal,
): Promise<Carrier> {
  const winner = deferred<Carrier>();
  const race = new AbortController();
  const headStart = new Timer("foreground");
  const errors: ItlsError[] = [];
  let started = 0;

  const onOpen = (carrier: Carrier): void => {
    if (race.signal.aborted) {
      carrier.abort();
    } else {
      winner.resolve(carrier);
      race.abort();
    }
  };
  const onFailure = (cause: unknown): void => {
    const error = asItlsError(cause, "connect-failed", "No carrier could be opened");
    if (error.code === "invalid-argument" || (signal.aborted && error.code !== "timeout")) {
      winner.reject(error);
      race.abort();
    } else if (errors.push(error) === (signal.aborted ? started : ways.length)) {
      winner.reject(allFailed(errors));
    } else {
      startNext();
    }
  };
  function startNext(): void {
    const way = ways[started];
    if (way !== undefined && (started === 0 || !race.signal.aborted)) {
      started++;
      headStart.set(headStartMs, startNext);
      open(dial, way, race.signal).then(onOpen, onFailure);
    }
  }

  const unlisten = onAbort(signal, (error) => race.abort(error));
  startNext();
  return winner.promise.finally(() => {
    headStart.clear();
    unlisten();
  });
}
