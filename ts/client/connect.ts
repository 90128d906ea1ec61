import {
  type ByteStream,
  type Carrier,
  DATAGRAM_TUNING,
  type DatagramTuning,
  discard,
  type Platform,
} from "../connection/carrier.js";
import { Connection } from "../connection/connection.js";
import type { ConnectionDriver } from "../connection/driver.js";
import { handshakeTimeout } from "../connection/timeouts.js";
import {
  CONNECTION_OPTIONS,
  type ConnectionOptions,
  type ConnectionSettings,
  connectionSettings,
  delayOption,
} from "../options/connection.js";
import { withDatagram } from "../options/datagram.js";
import { CLIENT_PROTOCOL_OPTIONS, type ClientProtocolOptions } from "../options/protocol.js";
import { clientSettings, loadFor, type Settings } from "../options/settings.js";
import type { Store } from "../options/store.js";
import { onAbort, throwIfAborted, unlessAborted } from "../util/async.js";
import { checkOptions, detailsOf, pick } from "../util/options.js";
import { Timer } from "../util/timer.js";
import { Attempt } from "./attempt.js";
import type { ClientSession } from "./client-session.js";
import { dialAnswer, dialUrls, isUdp, type Target, urlsOf } from "./target.js";

export interface ConnectOptions extends ClientProtocolOptions, ConnectionOptions {
  /** Stops the attempt. It has no effect on a connection that has been returned. */
  signal?: AbortSignal | undefined;
  /** In Node, options for the `ws` client, such as `ca`, `headers` or `agent`. */
  webSocket?: object | undefined;
  /** Options for the WebTransport constructor, such as `serverCertificateHashes`. */
  webTransport?: object | undefined;
  /**
   * Uses datagrams if the carrier has them. Messages may then be lost or reordered, and each must fit in one
   * datagram (docs/datagrams.md). Default: only for a `udp:` URL.
   */
  datagrams?: boolean | DatagramTuning | undefined;
  /** With several URLs, how long each is tried alone before the next joins it. Default 300. */
  headStartMs?: number | undefined;
}

export type { ClientTarget, Target } from "./target.js";

/** A client needs a `credential` and a `peer`, or a `psk`, or a `fallback`. */
export type ClientProof =
  | { credential: NonNullable<ConnectOptions["credential"]>; peer: NonNullable<ConnectOptions["peer"]> }
  | { credential?: undefined; psk: NonNullable<ConnectOptions["psk"]> }
  | { credential?: undefined; fallback: NonNullable<ConnectOptions["fallback"]> };

/** Connects to a gateway, and resolves when the gateway has proved who it is. */
export type Connect = (target: Target, options: ConnectOptions & ClientProof) => Promise<Connection>;

export const CONNECT_OPTIONS = [
  ...CLIENT_PROTOCOL_OPTIONS,
  ...CONNECTION_OPTIONS,
  "signal",
  "webSocket",
  "webTransport",
  "datagrams",
  "headStartMs",
] as const;

const HEAD_START_MS = 300;

const defaultStores = /* @__PURE__ */ new WeakMap<Platform, Store>();

function defaultStore(platform: Platform): Store {
  const store = defaultStores.get(platform) ?? platform.newStore();
  defaultStores.set(platform, store);
  return store;
}

function datagramsOf(option: ConnectOptions["datagrams"] = false): DatagramTuning | undefined {
  return detailsOf(option, "datagrams", [...DATAGRAM_TUNING]);
}

export function connectSettings(platform: Platform, options: ConnectOptions): [Settings, ConnectionSettings] {
  checkOptions(options, CONNECT_OPTIONS, "connect");
  delayOption(options.headStartMs, "headStartMs");
  const settings = connectionSettings("client", options);
  const protocol = clientSettings(
    {
      ...pick(options, CLIENT_PROTOCOL_OPTIONS),
      aead: platform.aead?.(),
      keyLog: settings.keyLog !== undefined,
      trace: settings.trace !== undefined,
    },
    platform.defaultRoots,
  );
  withDatagram(protocol, datagramsOf(options.datagrams)); // checks them before any carrier opens
  return [protocol, settings];
}

export async function connectOn(
  platform: Platform,
  target: Target,
  options: ConnectOptions,
): Promise<Connection> {
  return new Connection(await openDriver(platform, target, options), undefined);
}

export async function openDriver(
  platform: Platform,
  target: Target,
  options: ConnectOptions,
  resumable?: ClientSession,
): Promise<ConnectionDriver> {
  const [protocol, settings] = connectSettings(platform, options);
  const [{ maxMessageSize }, { handshakeTimeoutMs }] = [protocol, settings];
  const urls = urlsOf(target);
  const attempt = new AbortController();
  const { webSocket, webTransport, headStartMs = HEAD_START_MS } = options;
  const datagrams = datagramsOf(options.datagrams ?? urls?.every(isUdp));
  const route = { maxMessageSize, webSocket, webTransport, datagrams, headStartMs, signal: attempt.signal };
  let given =
    urls === undefined && typeof target !== "function" ? platform.adopt(target as ByteStream) : undefined;
  const dial = async (): Promise<Carrier> => {
    const carrier = given;
    given = undefined;
    if (typeof target === "function") {
      return dialAnswer(platform, target, route);
    }
    return carrier ?? dialUrls(platform, urls as URL[], route);
  };
  const deadline = new Timer("foreground");
  const unlisten = onAbort(options.signal, (error) => attempt.abort(error));
  deadline.set(handshakeTimeoutMs, () => attempt.abort(handshakeTimeout(handshakeTimeoutMs)));
  try {
    throwIfAborted(attempt.signal);
    await unlessAborted(loadFor(protocol), attempt.signal);
    const store = options.store ?? defaultStore(platform);
    const canRedial = given === undefined;
    return await new Attempt({
      resumable,
      platform,
      settings,
      store,
      dial,
      canRedial,
      mayUseDatagrams: datagrams !== undefined,
      signal: attempt.signal,
    }).open(protocol);
  } finally {
    protocol.plainTls?.release();
    deadline.clear();
    unlisten();
    if (given !== undefined) {
      discard(given);
    }
  }
}
