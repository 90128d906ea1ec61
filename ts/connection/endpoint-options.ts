// An Endpoint's options, checked and put in the core's terms.
import { type Role, SEALING_KEY_SIZE } from "../engine/abi.js";
import type { CoreOptions } from "../engine/connection.js";
import type { HostAead, Random } from "../engine/engine.js";
import { invalidArgument } from "../errors.js";
import type { KeySet } from "../keys/credential.js";
import { type Credentials, keySetsOf, type Trust } from "../keys/keyring.js";
import { givenName } from "../keys/name.js";
import { type AuthorityParams, loadAuthority, type PublicAuthority } from "../keys/params.js";
import { concat, toUtf8, viewOf } from "../util/bytes.js";
import {
  checkFunctions,
  checkOptions,
  choiceOption,
  flagOption,
  integerOption,
  listOf,
} from "../util/options.js";
import { FIRST_SUITE_ID, SCHEMES, type Scheme, SUITES, type Suite } from "./facts.js";
import { type Data, type Payload, payloadOf } from "./message.js";

/** What both roles take, with or without a carrier. */
export interface ProtocolOptions {
  credential: Credentials;
  /** Other domains' authorities, and successors. */
  trust?: readonly Trust[] | undefined;
  /** With one agreed, the connection is a byte stream of that protocol. The gateway's order decides. */
  alpn?: string | readonly string[] | undefined;
  /** The client's order decides. Default: all five. */
  suites?: readonly Suite[] | undefined;
  /** In bytes, for sending and receiving. Default 16 MiB. */
  maxMessageSize?: number | undefined;
  /** How far into a neighbouring epoch a key is good. Default 300. */
  clockToleranceSeconds?: number | undefined;
  /** Replaces the sending key after this many records, if that is sooner than the suite's own limit. */
  keyUpdateAfterRecords?: number | undefined;
  /** The clock, in milliseconds. Default `Date.now`. */
  now?: (() => number) | undefined;
}

export interface EarlyData {
  data: Data;
  /** Whether it is safe to deliver twice. Only then is it sent again after a decline. */
  idempotent?: boolean | undefined;
}

export interface ClientProtocolOptions extends ProtocolOptions {
  /** The gateway's name, with its authority if that is not the credential's. */
  peer: string | { name: string; authority?: AuthorityParams | undefined };
  scheme?: Scheme | undefined;
  /** Allows early data without a ticket, which is not forward secret. */
  firstContact?: boolean | undefined;
  clock?: "trusted" | "untrusted" | undefined;
  earlyData?: EarlyData | undefined;
}

export interface TicketOptions {
  /** Default a day; at most a week. */
  lifetimeSeconds?: number | undefined;
  /** How late a first flight may arrive. Default 30. */
  windowSeconds?: number | undefined;
  /** In bytes. Default 16,384. */
  maxEarlyData?: number | undefined;
}

export interface FirstContactOptions {
  /** How far the client's clock may be from the gateway's. Default 30. */
  windowSeconds?: number | undefined;
  /** How far the clocks of gateways that share a store may be from each other. Default 0. */
  clockErrorSeconds?: number | undefined;
}

export interface ServerProtocolOptions extends ProtocolOptions {
  firstContact?: boolean | FirstContactOptions | undefined;
  tickets?: boolean | TicketOptions | undefined;
}

interface SansIoOptions {
  /** Default `crypto.getRandomValues`. */
  random?: Random | undefined;
  aead?: HostAead | undefined;
  /** Turns `keylog` events on. */
  keyLog?: boolean | undefined;
  /** Turns `trace` events on. */
  trace?: boolean | undefined;
}

export interface ClientEndpointOptions extends ClientProtocolOptions, SansIoOptions {
  /** From a `ticket` event. Pass each only once. */
  ticket?: Uint8Array | undefined;
  /** From the last `watermark` event for this peer. */
  watermark?: Uint8Array | undefined;
}

export interface ServerEndpointOptions extends ServerProtocolOptions, SansIoOptions {
  /** 36 random bytes each. The first seals tickets' state and all open it. Without one, no tickets. */
  sealingKeys?: readonly Uint8Array[] | undefined;
}

const PROTOCOL_OPTIONS = [
  "credential",
  "trust",
  "alpn",
  "suites",
  "maxMessageSize",
  "clockToleranceSeconds",
  "keyUpdateAfterRecords",
  "now",
  "firstContact",
] as const;
const SANS_IO_OPTIONS = ["random", "aead", "keyLog", "trace"] as const;
export const CLIENT_PROTOCOL_OPTIONS = [...PROTOCOL_OPTIONS, "peer", "scheme", "clock", "earlyData"] as const;
export const SERVER_PROTOCOL_OPTIONS = [...PROTOCOL_OPTIONS, "tickets"] as const;

export const DEFAULT_MAX_MESSAGE_SIZE = 16 * 2 ** 20;
export const DEFAULT_CLOCK_TOLERANCE_SECONDS = 300;
const DEFAULT_WINDOW_SECONDS = 30;
const DAY_SECONDS = 86_400;
const MAX_EARLY_DATA = 256 * 1024;

export interface Settings extends SansIoOptions {
  readonly role: Role;
  readonly keys: [KeySet, ...KeySet[]];
  readonly trust: readonly Trust[] | undefined;
  readonly core: CoreOptions;
  readonly maxMessageSize: number;
  readonly now: () => number;
  readonly peer?: { readonly name: string; readonly authority: PublicAuthority | undefined };
  readonly clockErrorSeconds?: number | undefined;
  readonly early?:
    | (Payload & { readonly idempotent: boolean; readonly protocol: string | undefined })
    | undefined;
}

// Without the host's AES, ChaCha20 is several times as fast.
function encodeSuites(suites: unknown, hasHostAes: boolean): Uint8Array {
  const [gcm128, gcm256, chacha, ...ccm] = SUITES;
  const list = listOf(
    suites ?? (hasHostAes ? [gcm128, chacha, gcm256, ...ccm] : [chacha, gcm128, gcm256, ...ccm]),
  );
  if (list.length === 0) {
    throw invalidArgument("suites must name at least one cipher suite.");
  }
  const ids = [...new Set(list)].map(
    (suite) =>
      FIRST_SUITE_ID + SUITES.indexOf(choiceOption(suite ?? null, "Each of suites", SUITES) as Suite),
  );
  return Uint8Array.from(ids.flatMap((id) => [id >> 8, id & 0xff]));
}

function encodeAlpn(alpn: unknown): Uint8Array {
  return concat(
    listOf(alpn).flatMap((name) => {
      const bytes = typeof name === "string" ? toUtf8(name, "alpn") : undefined;
      if (bytes === undefined || bytes.length < 1 || bytes.length > 255) {
        throw invalidArgument("Each protocol in alpn must be a string of 1 to 255 bytes.");
      }
      return [Uint8Array.of(bytes.length), bytes];
    }),
  );
}

function bytesOption(value: unknown, name: string): Uint8Array | undefined {
  const bytes = viewOf(value);
  if (value !== undefined && bytes === undefined) {
    throw invalidArgument(`${name} must be bytes.`);
  }
  return bytes;
}

function commonSettings(role: Role, options: ProtocolOptions & SansIoOptions): Settings {
  checkFunctions(options, ["now", "random"]);
  const maxMessageSize =
    integerOption(options.maxMessageSize, "maxMessageSize", 1, 2 ** 30) ?? DEFAULT_MAX_MESSAGE_SIZE;
  const tolerance = integerOption(options.clockToleranceSeconds, "clockToleranceSeconds", 0, DAY_SECONDS);
  return {
    role,
    keys: keySetsOf(options.credential, role),
    trust: options.trust,
    maxMessageSize,
    now: options.now ?? (() => Date.now()),
    random: options.random,
    aead: options.aead,
    core: {
      numbers: {
        "max-message": maxMessageSize,
        "clock-tolerance": tolerance ?? DEFAULT_CLOCK_TOLERANCE_SECONDS,
        "key-update-after": integerOption(
          options.keyUpdateAfterRecords,
          "keyUpdateAfterRecords",
          1,
          2 ** 32 - 1,
        ),
        "host-aead-from": options.aead?.fromSize,
        "key-log": flagOption(options.keyLog, "keyLog"),
        trace: flagOption(options.trace, "trace"),
      },
      bytes: {
        suites: encodeSuites(options.suites, options.aead !== undefined),
        alpn: encodeAlpn(options.alpn),
      },
    },
  };
}

export function withCore(settings: Settings, { numbers, bytes }: CoreOptions): Settings {
  const { core } = settings;
  return {
    ...settings,
    core: { numbers: { ...core.numbers, ...numbers }, bytes: { ...core.bytes, ...bytes } },
  };
}

function earlySettings({ earlyData, alpn }: ClientProtocolOptions): Settings["early"] {
  if (earlyData === undefined) {
    return undefined;
  }
  checkOptions(earlyData, ["data", "idempotent"], "earlyData");
  const { kind, bytes } = payloadOf(earlyData.data);
  // A copy, since it may be sent again after the caller has reused its buffer.
  return {
    kind,
    bytes: bytes.slice(),
    protocol: listOf(alpn)[0],
    idempotent: flagOption(earlyData.idempotent, "idempotent") ?? false,
  };
}

export function clientSettings(options: ClientEndpointOptions): Settings {
  checkOptions(
    options,
    [...CLIENT_PROTOCOL_OPTIONS, ...SANS_IO_OPTIONS, "ticket", "watermark"],
    "Endpoint.client",
  );
  const common = commonSettings("client", options);
  const peer = typeof options.peer === "object" ? options.peer : { name: options.peer };
  checkOptions(peer, ["name", "authority"], "peer");
  const name = givenName(peer.name, "peer, the gateway's name,");
  const authority =
    peer.authority === undefined ? undefined : loadAuthority(common.keys[0].core.engine, peer.authority);
  const scheme = choiceOption(options.scheme, "scheme", SCHEMES) ?? "sck";
  if (
    scheme === "yuan-li" &&
    authority !== undefined &&
    authority.domain !== common.keys[0].authority.domain
  ) {
    throw invalidArgument('The scheme "yuan-li" works under one authority only. Use "sck" between two.');
  }
  return withCore(
    { ...common, peer: { name: name.text, authority }, early: earlySettings(options) },
    {
      numbers: {
        scheme: SCHEMES.indexOf(scheme) + 1,
        "first-contact": flagOption(options.firstContact, "firstContact"),
        "clock-untrusted": choiceOption(options.clock, "clock", ["trusted", "untrusted"]) === "untrusted",
      },
      bytes: {
        "peer-name": name.bytes,
        "peer-authority": authority?.hash,
        ticket: bytesOption(options.ticket, "ticket"),
        watermark: bytesOption(options.watermark, "watermark"),
      },
    },
  );
}

/** For an option that is true, false or an object of details. Undefined when it is off. */
function detailsOf<T extends object>(
  value: boolean | T,
  name: string,
  known: string[],
): Partial<T> | undefined {
  if (typeof value === "boolean") {
    return value ? {} : undefined;
  }
  checkOptions(value, known, name);
  return value;
}

function windowOption(value: unknown): number {
  return integerOption(value, "windowSeconds", 1, DAY_SECONDS) ?? DEFAULT_WINDOW_SECONDS;
}

export function serverSettings(options: ServerEndpointOptions): Settings {
  checkOptions(options, [...SERVER_PROTOCOL_OPTIONS, ...SANS_IO_OPTIONS, "sealingKeys"], "Endpoint.server");
  const contact = detailsOf(options.firstContact ?? false, "firstContact", [
    "windowSeconds",
    "clockErrorSeconds",
  ]);
  const tickets = detailsOf(options.tickets ?? true, "tickets", [
    "lifetimeSeconds",
    "windowSeconds",
    "maxEarlyData",
  ]);
  const sealingKeys = listOf(options.sealingKeys);
  if (sealingKeys.some((key) => viewOf(key)?.length !== SEALING_KEY_SIZE)) {
    throw invalidArgument(`Each of sealingKeys must be ${SEALING_KEY_SIZE} random bytes.`);
  }
  const clockErrorSeconds = integerOption(contact?.clockErrorSeconds, "clockErrorSeconds", 0, DAY_SECONDS);
  return withCore(
    { ...commonSettings("server", options), clockErrorSeconds },
    {
      numbers: {
        "first-contact": contact !== undefined,
        "contact-window": windowOption(contact?.windowSeconds),
        "ticket-window": windowOption(tickets?.windowSeconds),
        "ticket-lifetime":
          integerOption(tickets?.lifetimeSeconds, "lifetimeSeconds", 1, 7 * DAY_SECONDS) ?? DAY_SECONDS,
        "max-early-data": integerOption(tickets?.maxEarlyData, "maxEarlyData", 1, MAX_EARLY_DATA),
      },
      bytes: { "sealing-keys": tickets === undefined ? undefined : concat(sealingKeys) },
    },
  );
}
