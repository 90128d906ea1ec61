// Who can race, and each one's options for its two Endpoints.
import { Endpoint } from "../endpoint/endpoint.js";
import { Authority } from "../keys/authority.js";
import type { Scheme, Suite } from "../options/algorithms.js";
import type { ClientEndpointOptions, ServerEndpointOptions } from "../options/protocol.js";
import type { Psk } from "../options/psk.js";
import { fromBase64 } from "../util/bytes.js";
import { choiceOption } from "../util/options.js";
import { LAB_KEYS } from "./keys.js";

/** The first four are the paper's, so the client's name is in the clear. */
export const CONTENDERS = {
  "itls-full": { title: "iTLS, 1-RTT", hasScheme: true, needsHistory: false },
  "itls-first-contact": { title: "iTLS, first contact", hasScheme: true, needsHistory: false },
  "itls-ticket": { title: "iTLS, ticket", hasScheme: true, needsHistory: true },
  "itls-resumed": { title: "iTLS, resumed", hasScheme: true, needsHistory: true },
  "itls-hidden": { title: "iTLS, hidden name", hasScheme: true, needsHistory: false },
  "itls-hidden-ticket": { title: "iTLS, hidden name, ticket", hasScheme: true, needsHistory: true },
  "itls-pq": { title: "iTLS, post-quantum", hasScheme: true, needsHistory: false },
  "tls-rsa": { title: "TLS 1.3, mutual RSA-3072", hasScheme: false, needsHistory: false },
  "tls-p256": { title: "TLS 1.3, mutual P-256", hasScheme: false, needsHistory: false },
  "tls-p256-pq": { title: "TLS 1.3, P-256, post-quantum", hasScheme: false, needsHistory: false },
  "tls-psk": { title: "TLS 1.3, PSK, 1-RTT", hasScheme: false, needsHistory: false },
  "tls-psk-0rtt": { title: "TLS 1.3, PSK, 0-RTT", hasScheme: false, needsHistory: false },
} as const;

export type ContenderId = keyof typeof CONTENDERS;

export const CONTENDER_IDS = /* @__PURE__ */ Object.keys(CONTENDERS) as ContenderId[];

/** The same handshakes in DTLS 1.3 over UDP, each with the contender that it mirrors. */
export const DATAGRAM_CONTENDERS = {
  "idtls-full": "itls-full",
  "idtls-first-contact": "itls-first-contact",
  "idtls-ticket": "itls-ticket",
  "idtls-resumed": "itls-resumed",
  "idtls-hidden": "itls-hidden",
  "idtls-hidden-ticket": "itls-hidden-ticket",
  "idtls-pq": "itls-pq",
  "dtls-rsa": "tls-rsa",
  "dtls-p256": "tls-p256",
  "dtls-p256-pq": "tls-p256-pq",
  "dtls-psk": "tls-psk",
  "dtls-psk-0rtt": "tls-psk-0rtt",
} as const satisfies Record<string, ContenderId>;

export type DatagramContenderId = keyof typeof DATAGRAM_CONTENDERS;

export const DATAGRAM_CONTENDER_IDS = /* @__PURE__ */ Object.keys(
  DATAGRAM_CONTENDERS,
) as DatagramContenderId[];

/** The one to record: itself, or the one that it mirrors. */
export function streamContender(id: ContenderId | DatagramContenderId): ContenderId {
  return DATAGRAM_CONTENDERS[id as DatagramContenderId] ?? id;
}

export interface ContenderOptions {
  /** For iTLS. Default "sck". */
  scheme?: Scheme | undefined;
  /** The only suite offered. Default TLS_AES_128_GCM_SHA256. */
  suite?: Suite | undefined;
  /** For iTLS. Default "sensor-17" and "gateway". */
  clientName?: string | undefined;
  serverName?: string | undefined;
}

export interface Cast {
  readonly client: ClientEndpointOptions;
  readonly server: ServerEndpointOptions;
  /** What the server answers `find-psk` with. */
  readonly psk?: Psk;
}

/** With "stranger", the client's key comes from an authority, CA or table that the server does not know. */
export type ClientKind = "genuine" | "stranger";

/** The client's name, its PSK's identity, and the subject of its certificates. */
export const CLIENT_NAME = "sensor-17";

const now = (): number => LAB_KEYS.timeMs;

export async function issueLabKey(name: string, role: "client" | "server", kind: ClientKind = "genuine") {
  const authority = await Authority.import(kind === "genuine" ? LAB_KEYS.authority : LAB_KEYS.otherAuthority);
  return authority.issue(name, { role, validFor: 1, now });
}

async function namedCast(id: ContenderId, options: ContenderOptions, kind: ClientKind): Promise<Cast> {
  const { clientName = CLIENT_NAME, serverName = "gateway" } = options;
  const firstContact = id === "itls-first-contact";
  return {
    client: {
      credential: await issueLabKey(clientName, "client", kind),
      peer: serverName,
      scheme: options.scheme,
      hideName: id.startsWith("itls-hidden"),
      firstContact,
      resumption: id === "itls-resumed",
    },
    server: { credential: await issueLabKey(serverName, "server"), firstContact },
  };
}

/** Each chain is the leaf and its CA, as in the paper. */
export async function certificateCast(
  family: "rsa3072" | "p256",
  kind: ClientKind | "anonymous",
): Promise<Cast> {
  await Endpoint.load({ certificates: true });
  const holder = (of: typeof family, role: "client" | "server") => ({
    cert: [LAB_KEYS[of][role].cert, LAB_KEYS[of].ca].map(fromBase64),
    key: fromBase64(LAB_KEYS[of][role].key),
  });
  const ca = fromBase64(LAB_KEYS[family].ca);
  const own =
    kind === "anonymous"
      ? {}
      : holder(kind === "genuine" ? family : family === "p256" ? "rsa3072" : "p256", "client");
  return {
    client: {
      fallback: {
        servername: "gateway.plant.example",
        ca,
        keyShare: true,
        middleboxCompatibility: false,
        ...own,
      },
    },
    server: {
      certificate: {
        ...holder(family, "server"),
        ...(kind === "anonymous" ? { requireClientCertificate: false } : { ca }),
      },
    },
  };
}

/** With psk_ke, as in the paper: TLS at its smallest, and with no forward secrecy. */
async function pskCast(id: ContenderId, suite: Suite, kind: ClientKind): Promise<Cast> {
  await Endpoint.load();
  const maxEarlyData = id === "tls-psk-0rtt" ? 16_384 : 0;
  const psk: Psk = { key: new Uint8Array(32).fill(1), suite, modes: ["psk_ke"], maxEarlyData };
  const key = kind === "genuine" ? psk.key : new Uint8Array(32).fill(2);
  return { client: { psk: { ...psk, key, identity: CLIENT_NAME } }, server: { psk: true }, psk };
}

/** With X25519MLKEM768. TLS encrypts the client's certificate, so iTLS hides its name here too. */
async function postQuantumCast(id: ContenderId, options: ContenderOptions, kind: ClientKind): Promise<Cast> {
  await Endpoint.load({ postQuantum: true });
  const { hasScheme } = CONTENDERS[id];
  const { client, server } = await (hasScheme ? namedCast(id, options, kind) : certificateCast("p256", kind));
  return { client: { ...client, postQuantum: "require", ...(hasScheme && { hideName: true }) }, server };
}

export function withLabSettings(cast: Cast, suite: Suite = "TLS_AES_128_GCM_SHA256"): Cast {
  const sealingKeys = [new Uint8Array(36).fill(3)];
  return {
    ...cast,
    client: { ...cast.client, now, suites: [suite] },
    server: { ...cast.server, now, sealingKeys },
  };
}

export async function castFor(
  id: ContenderId,
  options: ContenderOptions,
  kind: ClientKind = "genuine",
): Promise<Cast> {
  choiceOption(id ?? null, "The contender", CONTENDER_IDS);
  const { suite = "TLS_AES_128_GCM_SHA256" } = options;
  if (id === "itls-pq" || id === "tls-p256-pq") {
    return withLabSettings(await postQuantumCast(id, options, kind), suite);
  }
  if (id === "tls-rsa" || id === "tls-p256") {
    return withLabSettings(await certificateCast(id === "tls-rsa" ? "rsa3072" : "p256", kind), suite);
  }
  return withLabSettings(
    await (CONTENDERS[id].hasScheme ? namedCast(id, options, kind) : pskCast(id, suite, kind)),
    suite,
  );
}
