// From what `connect` is given to a carrier.
import {
  type ByteStream,
  type Carrier,
  type DialOptions,
  discard,
  type Platform,
} from "../connection/carrier.js";
import { asItlsError, type ItlsError, invalidArgument } from "../errors.js";
import { ignore, unlessAborted } from "../util/async.js";
import { listOf, quote } from "../util/options.js";
import { firstToOpen } from "./race.js";

/**
 * A URL with `ws:`, `wss:` or `https:` (WebTransport), or in Node `tcp:` or `udp:`. Of several, the first to open
 * is used (docs/datagrams.md#several-urls).
 */
export type Urls = string | URL | readonly (string | URL)[];

/** The gateway's URLs, or a function that gives them or opens a new stream to the gateway. */
export type ClientTarget = Urls | ((signal: AbortSignal) => Urls | ByteStream | Promise<Urls | ByteStream>);

/** A `ClientTarget`, or a stream that already leads to the gateway. The stream is ended if `connect` fails. */
export type Target = ClientTarget | ByteStream;

export interface Route extends DialOptions {
  readonly headStartMs: number;
}

function urlOf(text: unknown): URL {
  try {
    return new URL(text as string);
  } catch {
    throw invalidArgument(`${quote(text)} is not a URL. A gateway's looks like ws://host:port.`);
  }
}

/** Undefined for a stream or a function. */
export function urlsOf(target: unknown): URL[] | undefined {
  if (typeof target !== "string" && !(target instanceof URL) && !Array.isArray(target)) {
    return undefined;
  }
  if (Array.isArray(target) && target.length === 0) {
    throw invalidArgument("The list of the gateway's URLs is empty.");
  }
  return listOf(target).map(urlOf);
}

export const isUdp = ({ protocol }: URL): boolean => protocol === "udp:";

function race(platform: Platform, urls: readonly URL[], route: Route): Promise<Carrier> {
  const isPreferred = ({ protocol }: URL): boolean => protocol === "https:";
  return firstToOpen(
    [...urls.filter(isPreferred), ...urls.filter((url) => !isPreferred(url))],
    (url, signal) => platform.dial(url, { ...route, signal }),
    route.headStartMs,
    route.signal,
  );
}

/** Nothing but a handshake shows whether UDP gets through, so it runs in no race: it is the last resort. */
export async function dialUrls(platform: Platform, urls: readonly URL[], route: Route): Promise<Carrier> {
  const others = urls.filter((url) => !isUdp(url));
  const udp = route.datagrams === undefined ? undefined : urls.find(isUdp);
  const usable = udp === undefined ? others : [...others, udp];
  if (usable.length === 0) {
    throw invalidArgument(
      "Messages over udp: are unreliable and unordered. To accept that, set datagrams: true.",
    );
  }
  if (usable.length === 1) {
    return platform.dial(usable[0] as URL, route);
  }
  return race(platform, others, route).catch((error: ItlsError) =>
    udp === undefined || route.signal.aborted || error.code === "invalid-argument"
      ? Promise.reject(error)
      : platform.dial(udp, route),
  );
}

export async function dialAnswer(
  platform: Platform,
  ask: Exclude<ClientTarget, Urls>,
  route: Route,
): Promise<Carrier> {
  const asking = (async () => {
    const answer = await ask(route.signal);
    return urlsOf(answer) ?? platform.adopt(answer as ByteStream);
  })();
  const answer = await unlessAborted(asking, route.signal).catch((cause) => {
    asking.then((late) => Array.isArray(late) || discard(late), ignore);
    throw asItlsError(cause, "connect-failed", "No stream could be opened");
  });
  return Array.isArray(answer) ? dialUrls(platform, answer, route) : answer;
}
