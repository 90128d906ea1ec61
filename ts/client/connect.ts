import { type ByteStream, type Carrier, discard, type Platform } from "../connection/carrier.js";
import { Connection } from "../connection/connection.js";
import { CLIENT_PROTOCOL_OPTIONS, type ClientProtocolOptions } from "../connection/endpoint-options.js";
import { handshakeTimeout } from "../connection/link.js";
import {
  LINK_OPTIONS,
  type LinkOptions,
  type LinkSettings,
  linkSettings,
} from "../connection/link-options.js";
import { clientSettings, loadFor, type Settings } from "../connection/settings.js";
import type { Store } from "../connection/store.js";
import { asItlsError, invalidArgument } from "../errors.js";
import { ignore, onAbort, unlessAborted } from "../util/async.js";
import { checkOptions, pick, quote } from "../util/options.js";
import { Timer } from "../util/timer.js";
import { Attempt } from "./attempt.js";

export interface ConnectOptions extends ClientProtocolOptions, LinkOptions {
  /** Stops the attempt. It has no hold on a connection that has been returned. */
  signal?: AbortSignal | undefined;
  /** In Node, options for the `ws` client, such as `ca`, `headers` or `agent`. */
  webSocket?: object | undefined;
}

/** A `ws:`, `wss:` or, in Node, `tcp:` URL; or a function that opens a new stream to the gateway. */
export type ClientTarget = string | URL | ((signal: AbortSignal) => ByteStream | Promise<ByteStream>);

/** One of those, or a stream that already leads to the gateway. The stream is ended if `connect` fails. */
export type Target = ClientTarget | ByteStream;

export const CONNECT_OPTIONS = [...CLIENT_PROTOCOL_OPTIONS, ...LINK_OPTIONS, "signal", "webSocket"] as const;

const defaultStores = /* @__PURE__ */ new WeakMap<Platform, Store>();

function defaultStore(platform: Platform): Store {
  const store = defaultStores.get(platform) ?? platform.newStore();
  defaultStores.set(platform, store);
  return store;
}

export function urlOf(target: unknown): URL | undefined {
  if (typeof target !== "string" && !(target instanceof URL)) {
    return undefined;
  }
  try {
    return new URL(target);
  } catch {
    throw invalidArgument(`${quote(target)} is not a URL. A gateway's looks like ws://host:port.`);
  }
}

export function connectSettings(platform: Platform, options: ConnectOptions): [Settings, LinkSettings] {
  checkOptions(options, CONNECT_OPTIONS, "connect");
  const link = linkSettings("client", options);
  const protocol = clientSettings(
    {
      ...pick(options, CLIENT_PROTOCOL_OPTIONS),
      aead: platform.aead,
      keyLog: link.keyLog !== undefined,
      trace: link.trace !== undefined,
    },
    platform.defaultRoots,
  );
  return [protocol, link];
}

async function openStream(
  platform: Platform,
  open: Exclude<ClientTarget, string | URL>,
  signal: AbortSignal,
): Promise<Carrier> {
  const opening = (async () => platform.adopt(await open(signal)))();
  try {
    return await unlessAborted(opening, signal);
  } catch (cause) {
    opening.then(discard, ignore);
    throw asItlsError(cause, "connect-failed", "No stream could be opened");
  }
}

export async function connectOn(
  platform: Platform,
  target: Target,
  options: ConnectOptions,
): Promise<Connection> {
  const [protocol, settings] = connectSettings(platform, options);
  const [{ maxMessageSize }, { handshakeTimeoutMs }] = [protocol, settings];
  const url = urlOf(target);
  const attempt = new AbortController();
  let given =
    url === undefined && typeof target !== "function" ? platform.adopt(target as ByteStream) : undefined;
  const dial = async (): Promise<Carrier> => {
    const carrier = given;
    given = undefined;
    if (url !== undefined) {
      return platform.dial(url, { maxMessageSize, webSocket: options.webSocket });
    }
    return carrier ?? openStream(platform, target as Exclude<ClientTarget, string | URL>, attempt.signal);
  };
  const deadline = new Timer("foreground");
  const unlisten = onAbort(options.signal, (error) => attempt.abort(error));
  deadline.set(handshakeTimeoutMs, () => attempt.abort(handshakeTimeout(handshakeTimeoutMs)));
  try {
    attempt.signal.throwIfAborted();
    await unlessAborted(loadFor(protocol), attempt.signal);
    const store = options.store ?? defaultStore(platform);
    const canRedial = given === undefined;
    const link = await new Attempt({
      platform,
      settings,
      store,
      dial,
      canRedial,
      signal: attempt.signal,
    }).open(protocol);
    return new Connection(link, undefined);
  } finally {
    protocol.plainTls?.release();
    deadline.clear();
    unlisten();
    if (given !== undefined) {
      discard(given);
    }
  }
}
