// Every kind of handshake. One set of options serves the measurement and the advice, so what is pasted is what
// was measured.
import type { HandshakeInfo } from "../../endpoint/facts.js";
import type { ResumptionKind, Scheme, Suite } from "../../options/algorithms.js";
import type { Psk } from "../../options/psk.js";
import type { Delivery, Service } from "./services.js";

const KEY_TITLES = {
  rsa2048: "RSA-2048",
  rsa3072: "RSA-3072",
  rsa4096: "RSA-4096",
  p256: "P-256",
  p384: "P-384",
  ed25519: "Ed25519",
} as const;

export type CertificateKey = keyof typeof KEY_TITLES;

/** What the options need from their user, by the name that it has in the advice. */
export const INPUTS = {
  clientKey: "the client's ItlsCredential",
  gatewayKey: "the gateway's ItlsCredential",
  gatewayName: "the name in gatewayKey",
  identity: "the client's name in pskTable",
  key: "32 random bytes, different for each client",
  pskTable: "a Map from each identity to its key",
  servername: "the host name in gatewayCert",
  ca: "the root certificate, in PEM",
  clientCert: "the client's chain, in PEM",
  clientCertKey: "its private key",
  gatewayCert: "the gateway's chain, in PEM",
  gatewayCertKey: "its private key",
  request: "the first message",
  store: "one that lasts, such as a FileStore",
  port: "where the gateway listens",
} as const;

export type Input = keyof typeof INPUTS;

/** Gives each input: its value to measure with, or its name to print. */
export interface Kit {
  input(name: Exclude<Input, "pskTable">): unknown;
  /** A gateway's `psk` option. */
  findPsk(terms: Omit<Psk, "key">): unknown;
}

export type Options = Record<"client" | "gateway", Record<string, unknown>>;

type IdsUnder<Prefix extends string> =
  | `${Prefix}tls-psk${"" | "-dhe"}${"" | "-0rtt"}`
  | `i${Prefix}tls-${"full" | "first-contact" | "ticket" | "stateless-ticket"}${"" | ".yuan-li"}`
  | `i${Prefix}tls-resumed${"" | ".gateway-offload" | ".client-offload"}`
  | `${`i${Prefix}tls-${"full" | "ticket" | "resumed"}` | `${Prefix}tls-p256`}.pq`
  | `${Prefix}tls-${CertificateKey}${"" | ".server-only"}`;

export type HandshakeId = IdsUnder<"" | "d">;

/** What the advice says of a handshake, or of a kind of one-pass message. */
export interface Offer<Id> {
  readonly id: Id;
  readonly title: string;
  readonly delivery: Delivery;
  readonly gives: readonly Service[];
  readonly cautions: readonly string[];
}

export interface Handshake extends Offer<HandshakeId> {
  readonly mode: HandshakeInfo["mode"];
  readonly agreement: "none" | "x25519" | "g1";
  /** The plain full handshake of its scheme. */
  readonly full?: HandshakeId;
  /** If it has ML-KEM, the same handshake without. */
  readonly classical?: HandshakeId;
  readonly certificates?: { readonly key: CertificateKey; readonly isMutual: boolean };
  options(kit: Kit, suite: Suite): Options;
}

export const ESCROW = "The authority can impersonate any name. Keep its file off the network.";
const ROTATING_KEY = "Early data is forward secret only once the gateway's rotating key is erased.";
const DECLINED =
  "On datagrams and in plain TLS, early data that the gateway declines is sent again only with idempotent: true.";
const MAX_PSK_EARLY_DATA = 16_384;

export const when = <T>(condition: boolean, ...items: T[]): T[] => (condition ? items : []);
const FORWARD_SECRET: Service[] = ["forward-secrecy", "client-forward-secrecy"];

type StreamHandshake = Omit<Handshake, "delivery">;

const early = (kit: Kit) => ({ earlyData: { data: kit.input("request") } });

function pskHandshake(hasDhe: boolean, isEarly: boolean): StreamHandshake {
  return {
    id: `tls-psk${hasDhe ? "-dhe" : ""}${isEarly ? "-0rtt" : ""}`,
    title: `PSK TLS${hasDhe ? " with X25519" : ""}${isEarly ? ", 0-RTT" : ""}`,
    mode: "psk",
    gives: [
      "client-authentication",
      "full-strength",
      "no-client-state",
      "post-quantum", // its keys rest on the PSK, which never travels
      "standard-tls",
      ...when(hasDhe && !isEarly, ...FORWARD_SECRET),
      ...(isEarly ? (["early-data", "first-contact"] as const) : (["replay-protection"] as const)),
    ],
    cautions: when(isEarly, DECLINED),
    agreement: hasDhe ? "x25519" : "none",
    options(kit, suite) {
      const terms = {
        suite,
        ...(!hasDhe && { modes: ["psk_ke"] as const }),
        ...(isEarly && { maxEarlyData: MAX_PSK_EARLY_DATA }),
      };
      const psk = { identity: kit.input("identity"), key: kit.input("key"), ...terms };
      return { client: { psk, ...(isEarly && early(kit)) }, gateway: { psk: kit.findPsk(terms) } };
    },
  };
}

export const NAMED: Service[] = [
  "client-authentication",
  "replay-protection",
  "full-strength",
  "no-key-table",
];

export function named(kit: Kit, client: object, gateway: object): Options {
  return {
    client: { credential: kit.input("clientKey"), peer: kit.input("gatewayName"), ...client },
    gateway: { credential: kit.input("gatewayKey"), ...gateway },
  };
}

function identityHandshakes(scheme: Scheme): StreamHandshake[] {
  const suffix = scheme === "sck" ? "" : ".yuan-li";
  const own = scheme === "sck" ? {} : { scheme };
  const gives: Service[] = [...NAMED, "hidden-client"];
  const common = { agreement: "g1", full: `itls-full${suffix}` } as const;
  const ticket = (stateless: boolean): StreamHandshake => ({
    ...common,
    id: `itls-${stateless ? "stateless-" : ""}ticket${suffix}`,
    title: `iTLS, ${stateless ? "stateless " : ""}ticket (${scheme})`,
    mode: "ticket",
    gives: [...gives, ...FORWARD_SECRET, "early-data"],
    cautions: [ESCROW, DECLINED, ...when(stateless, ROTATING_KEY)],
    options: (kit) => named(kit, { ...own, ...early(kit) }, stateless ? { tickets: { stateless } } : {}),
  });
  return [
    {
      ...common,
      id: common.full,
      title: `iTLS, 1-RTT (${scheme})`,
      mode: "full",
      gives: [...gives, ...FORWARD_SECRET, "no-client-state"],
      cautions: [ESCROW],
      options: (kit) => named(kit, own, { tickets: false }),
    },
    {
      ...common,
      id: `itls-first-contact${suffix}`,
      title: `iTLS, first contact (${scheme})`,
      mode: "first-contact",
      gives: [
        ...gives,
        "early-data",
        "first-contact",
        "no-client-state",
        ...when<Service>(scheme === "sck", "client-forward-secrecy"),
      ],
      cautions: [
        ESCROW,
        DECLINED,
        "Early data needs a client with a clock, and is declined for 30 seconds after the gateway starts.",
        "Gateways of one name must share a store, or each accepts the same early data.",
        "Whoever has the gateway's key can forge early data from any client.",
      ],
      options: (kit) =>
        named(kit, { ...own, firstContact: true, ...early(kit) }, { firstContact: true, tickets: false }),
    },
    ticket(false),
    ticket(true),
  ];
}

function resumedHandshake(kind: ResumptionKind): StreamHandshake {
  // Client offload starts by asking for its state, by name.
  const isEarly = kind !== "client-offload";
  return {
    id: kind === "compact" ? "itls-resumed" : `itls-resumed.${kind}`,
    title: `iTLS, resumed (${kind})`,
    mode: "resumed",
    gives: [...NAMED, ...FORWARD_SECRET, ...when<Service>(isEarly, "early-data", "hidden-client")],
    cautions: [ESCROW, ...when(isEarly, DECLINED), ...when(kind === "gateway-offload", ROTATING_KEY)],
    agreement: "x25519",
    full: "itls-full",
    options: (kit) => named(kit, { resumption: { kinds: [kind] }, ...(isEarly && early(kit)) }, {}),
  };
}

function certificateHandshake(key: CertificateKey, isMutual: boolean): StreamHandshake {
  return {
    id: `tls-${key}${isMutual ? "" : ".server-only"}`,
    title: `TLS, ${isMutual ? "mutual" : "server-only"} ${KEY_TITLES[key]}`,
    mode: "certificate",
    gives: [
      ...FORWARD_SECRET,
      "replay-protection",
      "no-key-table",
      "no-client-state",
      "hidden-client",
      "standard-tls",
      ...when<Service>(isMutual, "client-authentication"),
      ...when<Service>(key !== "rsa2048", "full-strength"),
    ],
    cautions: [
      `The certificates must have ${KEY_TITLES[key]} keys. Both sides load a second module for them.`,
      "The CA can impersonate any name, and revocation lists are not read.",
    ],
    agreement: "x25519",
    certificates: { key, isMutual },
    options({ input }) {
      const own = isMutual && { cert: input("clientCert"), key: input("clientCertKey") };
      const lean = { keyShare: true, middleboxCompatibility: false };
      const certificate = { cert: input("gatewayCert"), key: input("gatewayCertKey") };
      return {
        client: { fallback: { servername: input("servername"), ca: input("ca"), ...own, ...lean } },
        gateway: {
          certificate: {
            ...certificate,
            ...(isMutual ? { ca: input("ca") } : { requireClientCertificate: false }),
          },
        },
      };
    },
  };
}

const WITH_ML_KEM: readonly HandshakeId[] = ["itls-full", "itls-ticket", "itls-resumed", "tls-p256"];

function withMlKem(classical: StreamHandshake): StreamHandshake {
  const { id, title, full, gives, cautions } = classical;
  return {
    ...classical,
    id: `${id}.pq` as HandshakeId,
    title: `${title}, post-quantum`,
    gives: [...gives, "post-quantum"],
    cautions: [...cautions, "Only secrecy is post-quantum. Authentication still rests on the curve."],
    classical: id,
    ...(full && { full: `${full}.pq` as HandshakeId }),
    options(kit, suite) {
      const { client, gateway } = classical.options(kit, suite);
      return {
        client: { ...client, postQuantum: "require" },
        gateway: { ...gateway, postQuantum: "require" },
      };
    },
  };
}

/** The handshake of the same kind as `id`, a stream's, for this delivery. */
export function idFor(id: HandshakeId, delivery: Delivery): HandshakeId {
  return delivery === "datagrams" ? (id.replace("tls", "dtls") as HandshakeId) : id;
}

function onDatagrams(handshake: StreamHandshake): Handshake {
  const { id, title, full, classical } = handshake;
  return {
    ...handshake,
    id: idFor(id, "datagrams"),
    title: title.replace("TLS", "DTLS"),
    delivery: "datagrams",
    ...(full && { full: idFor(full, "datagrams") }),
    ...(classical && { classical: idFor(classical, "datagrams") }),
  };
}

function everyHandshake(): Record<HandshakeId, Handshake> {
  const keys = Object.keys(KEY_TITLES) as CertificateKey[];
  const classical = [
    ...[false, true].flatMap((hasDhe) => [pskHandshake(hasDhe, false), pskHandshake(hasDhe, true)]),
    ...identityHandshakes("sck"),
    ...identityHandshakes("yuan-li"),
    ...(["compact", "gateway-offload", "client-offload"] as const).map(resumedHandshake),
    ...[true, false].flatMap((isMutual) => keys.map((key) => certificateHandshake(key, isMutual))),
  ];
  const streams = [...classical, ...classical.filter(({ id }) => WITH_ML_KEM.includes(id)).map(withMlKem)];
  const all = [...streams.map((each) => ({ ...each, delivery: "stream" })), ...streams.map(onDatagrams)];
  return Object.fromEntries(all.map((each) => [each.id, each])) as Record<HandshakeId, Handshake>;
}

export const HANDSHAKES = /* @__PURE__ */ everyHandshake();

export const HANDSHAKE_IDS = /* @__PURE__ */ Object.keys(HANDSHAKES) as HandshakeId[];

/** The client's order decides, so only it names the suite. */
export function optionsOf(handshake: Handshake, kit: Kit, suite: Suite): Options {
  const { client, gateway } = handshake.options(kit, suite);
  return { client: { ...client, suites: [suite] }, gateway };
}

/** Datagrams never use 8-byte tags. */
export function suitesFor(delivery: Delivery, suites: readonly Suite[]): Suite[] {
  return suites.filter((suite) => delivery === "stream" || !suite.includes("CCM_8"));
}

/** Whether it needs an earlier connection. */
export function isReconnect({ mode }: Handshake): boolean {
  return mode === "ticket" || mode === "resumed";
}
