// An Endpoint's options, checked and put in the core's terms.

import { RESUMPTIONS, type Role, SEALING_KEY_SIZE } from "../engine/abi.js";
import type { CoreOptions } from "../engine/connection.js";
import { loadEngine, loadedEngine } from "../engine/load.js";
import { invalidArgument } from "../errors.js";
import type { KeySet } from "../keys/credential.js";
import { keySetsOf, type Trust } from "../keys/keyring.js";
import { givenName } from "../keys/name.js";
import { loadAuthority, type PublicAuthority } from "../keys/params.js";
import { mayMeetRevokedKey } from "../keys/revoked-gateway.js";
import { concat, toUtf8, viewOf } from "../util/bytes.js";
import {
  checkFunctions,
  checkOptions,
  choiceOption,
  detailsOf,
  flagOption,
  integerOption,
  listOf,
} from "../util/options.js";
import { DAY_SECONDS } from "../util/time.js";
import { type ResumptionKind, SCHEMES, SUITES, suiteId } from "./algorithms.js";
import type { DatagramSettings } from "./datagram.js";
import { checkGroupsLoaded, loadGroups, postQuantumOption } from "./groups.js";
import { type Payload, payloadOf } from "./payload.js";
import { PlainTls } from "./plain-tls.js";
import {
  CLIENT_PROTOCOL_OPTIONS,
  type ClientEndpointOptions,
  type ClientProtocolOptions,
  type ProtocolOptions,
  type ResumptionOptions,
  SANS_IO_OPTIONS,
  type SansIoOptions,
  SERVER_PROTOCOL_OPTIONS,
  type ServerEndpointOptions,
} from "./protocol.js";
import { clientPskOptions, MAX_EARLY_DATA } from "./psk.js";

export const DEFAULT_MAX_MESSAGE_SIZE = 16 * 2 ** 20;
const DEFAULT_CLOCK_TOLERANCE_SECONDS = 300;
const DEFAULT_WINDOW_SECONDS = 30;
export const MAX_PUZZLE_DIFFICULTY = 40;

export interface Settings extends SansIoOptions {
  readonly role: Role;
  readonly keys: [KeySet, ...KeySet[]] | undefined;
  readonly plainTls?: PlainTls | undefined;
  readonly pskIdentity?: string | undefined;
  readonly trust: readonly Trust[] | undefined;
  readonly core: CoreOptions;
  readonly maxMessageSize: number;
  readonly now: () => number;
  readonly peer?: { readonly name: string; readonly authority: PublicAuthority | undefined };
  readonly clockErrorSeconds?: number | undefined;
  readonly early?: Early | undefined;
  readonly datagram?: DatagramSettings | undefined;
}

export interface Early extends Payload {
  readonly isRequest: boolean;
  /** A control message to go in its place. A gateway that does not know requests ignores it. */
  readonly asControl?: Uint8Array | undefined;
  /** A control message to go before it. */
  readonly preamble?: Uint8Array | undefined;
  readonly idempotent: boolean | undefined;
  readonly protocol: string | undefined;
  /** An earlier attempt has sent it already, and was cut off. */
  readonly wasDeclined?: boolean;
}

/** Loads what an Endpoint with these settings needs. */
export async function loadFor({ plainTls, core }: Settings): Promise<void> {
  await Promise.all([loadEngine(), plainTls?.load(), loadGroups(core.numbers)]);
}

/** Throws unless `loadFor` has finished. */
export function checkLoadedFor({ plainTls, core }: Settings): void {
  loadedEngine();
  checkGroupsLoaded(core.numbers);
  plainTls?.coreOptions();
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
  return Uint8Array.from([...new Set(list)].flatMap((suite) => suiteId(suite, "Each of suites")));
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

function encodeSealingKeys(keys: readonly Uint8Array[] = []): Uint8Array {
  if (listOf(keys).some((key) => viewOf(key)?.length !== SEALING_KEY_SIZE)) {
    throw invalidArgument(`Each of sealingKeys must be ${SEALING_KEY_SIZE} random bytes.`);
  }
  return concat(listOf(keys));
}

function resumptionOptions(option: boolean | ResumptionOptions, usualKinds: ResumptionKind[]): CoreOptions {
  const details = detailsOf(option, "resumption", ["kinds", "lifetimeSeconds"]);
  const kinds = details === undefined ? [] : listOf(details.kinds ?? usualKinds);
  const numberOf = (kind: unknown): number =>
    RESUMPTIONS.indexOf(choiceOption(kind ?? null, "Each of kinds", RESUMPTIONS.slice(1)) as ResumptionKind);
  const lifetime = integerOption(details?.lifetimeSeconds, "lifetimeSeconds", 1, DAY_SECONDS) ?? DAY_SECONDS;
  return {
    numbers: { "resumption-lifetime": lifetime },
    bytes: { resumption: Uint8Array.from(new Set(kinds), numberOf) },
  };
}

function commonSettings(role: Role, options: ProtocolOptions & SansIoOptions, needsName: boolean): Settings {
  checkFunctions(options, ["now", "random"]);
  const maxMessageSize =
    integerOption(options.maxMessageSize, "maxMessageSize", 1, 2 ** 30) ?? DEFAULT_MAX_MESSAGE_SIZE;
  const tolerance = integerOption(options.clockToleranceSeconds, "clockToleranceSeconds", 0, DAY_SECONDS);
  return {
    role,
    keys: needsName || options.credential !== undefined ? keySetsOf(options.credential, role) : undefined,
    trust: options.trust,
    maxMessageSize,
    now: options.now ?? (() => Date.now()),
    random: options.random,
    aead: options.aead,
    core: {
      numbers: {
        "max-message": maxMessageSize,
        "max-record": integerOption(options.maxRecordSize, "maxRecordSize", 64, 16_384),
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
        "sealing-keys": encodeSealingKeys(options.sealingKeys),
      },
    },
  };
}

export function withCore(settings: Settings, ...more: Partial<CoreOptions>[]): Settings {
  const all = [settings.core, ...more];
  const numbers = Object.assign({}, ...all.map((options) => options.numbers));
  return { ...settings, core: { numbers, bytes: Object.assign({}, ...all.map((options) => options.bytes)) } };
}

function earlySettings({ earlyData, alpn }: ClientProtocolOptions): Settings["early"] {
  if (earlyData === undefined) {
    return undefined;
  }
  checkOptions(earlyData, ["data", "idempotent", "request"], "earlyData");
  const { kind, bytes } = payloadOf(earlyData.data);
  // A copy, since it may be sent again after the caller has reused its buffer.
  return {
    kind,
    bytes: bytes.slice(),
    protocol: listOf(alpn)[0],
    isRequest: flagOption(earlyData.request, "request") ?? false,
    idempotent: flagOption(earlyData.idempotent, "idempotent"),
  };
}

function hidesName({ hideName }: ClientProtocolOptions, resumption: CoreOptions): boolean {
  const offloads = resumption.bytes.resumption?.includes(RESUMPTIONS.indexOf("client-offload"));
  if (flagOption(hideName, "hideName") && offloads) {
    throw invalidArgument(
      'hideName cannot be used with "client-offload", which fetches its state by name. Leave one of them out.',
    );
  }
  return hideName ?? !offloads;
}

function withName(common: Settings, own: KeySet, options: ClientEndpointOptions): Settings {
  const peer: { name?: unknown; authority?: unknown } =
    typeof options.peer === "object" ? options.peer : { name: options.peer };
  checkOptions(peer, ["name", "authority"], "peer");
  const name = givenName(peer.name, "peer, the gateway's name,");
  const authority = peer.authority === undefined ? undefined : loadAuthority(own.core.engine, peer.authority);
  const scheme = choiceOption(options.scheme, "scheme", SCHEMES) ?? "sck";
  if (scheme === "yuan-li" && authority !== undefined && authority.domain !== own.authority.domain) {
    throw invalidArgument('The scheme "yuan-li" works under one authority only. Use "sck" between two.');
  }
  for (const { revocations } of common.keys ?? []) {
    revocations.notePeer(name.text);
  }
  const earliestMs = (): number => common.now() - Number(common.core.numbers["clock-tolerance"]) * 1000;
  const resumption = resumptionOptions(options.resumption ?? false, ["compact", "gateway-offload"]);
  return withCore({ ...common, peer: { name: name.text, authority } }, resumption, {
    numbers: {
      scheme: SCHEMES.indexOf(scheme) + 1,
      "show-name": !hidesName(options, resumption),
      "first-contact":
        flagOption(options.firstContact, "firstContact") &&
        !mayMeetRevokedKey(common.keys ?? [], name.text, earliestMs),
      "clock-untrusted": choiceOption(options.clock, "clock", ["trusted", "untrusted"]) === "untrusted",
    },
    bytes: {
      "peer-name": name.bytes,
      "peer-authority": authority?.hash,
      ticket: bytesOption(options.ticket, "ticket"),
      watermark: bytesOption(options.watermark, "watermark"),
      redial: bytesOption(options.redial, "redial"),
    },
  });
}

/**
 * `defaultRoots` are the platform's, for a fallback that names none. A platform that has them is Node, which
 * reaches plain TLS servers, so there a PSK comes with P-256 as well.
 */
export function clientSettings(
  options: ClientEndpointOptions,
  defaultRoots?: () => readonly string[],
): Settings {
  checkOptions(
    options,
    [...CLIENT_PROTOCOL_OPTIONS, ...SANS_IO_OPTIONS, "ticket", "watermark", "redial", "datagram"],
    "Endpoint.client",
  );
  const { psk, fallback } = options;
  if (psk !== undefined && (options.credential !== undefined || fallback !== undefined)) {
    throw invalidArgument("psk stands in place of credential and fallback, and cannot be used with them.");
  }
  // A peer option says that a name was meant to be checked, so a missing credential must not pass unnoticed.
  const needsName =
    (psk === undefined && fallback === undefined) || options.peer !== undefined || !!options.resumption;
  const plainTls = fallback === undefined ? undefined : PlainTls.forClient(fallback, defaultRoots);
  const common = withCore(
    {
      ...commonSettings("client", options, needsName),
      plainTls,
      pskIdentity: psk?.identity,
      early: earlySettings(options),
    },
    {
      numbers: {
        "post-quantum": postQuantumOption("client", options),
        "max-puzzle": integerOption(
          options.maxPuzzleDifficulty,
          "maxPuzzleDifficulty",
          0,
          MAX_PUZZLE_DIFFICULTY,
        ),
      },
    },
    psk === undefined ? {} : clientPskOptions(psk, defaultRoots !== undefined, options.suites),
  );
  return common.keys === undefined ? common : withName(common, common.keys[0], options);
}

function windowOption(value: unknown): number {
  return integerOption(value, "windowSeconds", 1, DAY_SECONDS) ?? DEFAULT_WINDOW_SECONDS;
}

export function serverSettings(options: ServerEndpointOptions): Settings {
  checkOptions(
    options,
    [...SERVER_PROTOCOL_OPTIONS, ...SANS_IO_OPTIONS, "psk", "datagram"],
    "Endpoint.server",
  );
  const contact = detailsOf(options.firstContact ?? false, "firstContact", [
    "windowSeconds",
    "clockErrorSeconds",
  ]);
  const tickets = detailsOf(options.tickets ?? true, "tickets", [
    "lifetimeSeconds",
    "windowSeconds",
    "maxEarlyData",
    "stateless",
  ]);
  const lifetime =
    integerOption(tickets?.lifetimeSeconds, "lifetimeSeconds", 1, 7 * DAY_SECONDS) ?? DAY_SECONDS;
  const hasPsks = flagOption(options.psk, "psk");
  const plainTls = options.certificate === undefined ? undefined : PlainTls.forServer(options.certificate);
  return withCore(
    {
      ...commonSettings("server", options, !hasPsks && plainTls === undefined),
      plainTls,
      clockErrorSeconds: integerOption(contact?.clockErrorSeconds, "clockErrorSeconds", 0, DAY_SECONDS),
    },
    resumptionOptions(options.resumption ?? true, ["client-offload", "compact", "gateway-offload"]),
    {
      numbers: {
        "first-contact": contact !== undefined,
        "contact-window": windowOption(contact?.windowSeconds),
        "ticket-window": windowOption(tickets?.windowSeconds),
        "ticket-lifetime": tickets === undefined ? 0 : lifetime,
        "max-early-data":
          tickets === undefined ? 0 : integerOption(tickets.maxEarlyData, "maxEarlyData", 1, MAX_EARLY_DATA),
        "stateless-tickets": flagOption(tickets?.stateless, "stateless"),
        "find-psk": hasPsks,
        "post-quantum": postQuantumOption("server", options),
      },
    },
  );
}
