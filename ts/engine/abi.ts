// wasm/include/itls/itls.h, as TypeScript sees it. Each list is one of its enums, in order; a test compares them.

export const ROLES = ["client", "server"] as const;
export const AUTHORITY_PARTS = ["params", "domain", "hash"] as const;
export const NUMBER_OPTIONS = [
  "scheme",
  "first-contact",
  "clock-untrusted",
  "clock-tolerance",
  "ticket-lifetime",
  "ticket-window",
  "contact-window",
  "max-early-data",
  "max-message",
  "key-update-after",
  "host-aead-from",
  "key-log",
  "trace",
  "certificates",
  "client-certificate",
  "fill-key-share",
  "middlebox",
  "find-psk",
  "resumption-lifetime",
  "max-puzzle",
  "stateless-tickets",
  "grace",
  "mtu",
  "retransmission",
  "network-ms",
  "compute-ms",
  "slow",
  "connection-ids",
  "unproved-path",
  "delivery",
  "latest-served",
] as const;
export const BYTES_OPTIONS = [
  "suites",
  "alpn",
  "peer-name",
  "peer-authority",
  "ticket",
  "watermark",
  "sealing-keys",
  "resumption",
  "server-name",
  "certificates",
  "signature-schemes",
  "psk-identity",
  "psk",
  "connection-id",
  "address",
] as const;
export const FACTS = [
  "mode",
  "early-data",
  "early-reason",
  "scheme",
  "suite",
  "peer-name",
  "peer-domain",
  "alpn",
  "resumption",
  "peer-epoch",
  "own-epoch",
  "peer-authority",
  "own-authority",
  "message-limit",
  "delivery",
  "hello-id",
  "claimed-authority",
] as const;
export const MODES = ["full", "ticket", "first-contact", "resumed", "psk", "certificate"] as const;
export const RESUMPTIONS = ["none", "compact", "gateway-offload", "client-offload"] as const;
export const DELIVERIES = ["none", "acknowledged", "session"] as const;
export const STANDINGS = ["unproven", "earned", "cheap"] as const;
export const EARLY_DATA = ["none", "offered", "accepted", "declined"] as const;
export const EARLY_REASONS = [
  "none",
  "no-ticket",
  "too-large",
  "peer-declined",
  "retry",
  "disabled",
  "unknown-ticket",
  "mismatch",
  "stale",
  "replay",
] as const;
export const LEVELS = ["plaintext", "early", "handshake", "application"] as const;
export const MESSAGE_KINDS = ["binary", "text", "control"] as const;
export const EVENTS = [
  "output",
  "open",
  "confirmed",
  "message",
  "data",
  "message-end",
  "peer-closed",
  "peer-alert",
  "alert-sent",
  "ticket",
  "watermark",
  "admit",
  "take-ticket",
  "check-replay",
  "work",
  "authorize",
  "key-log",
  "trace-message",
  "trace-field",
  "trace-record",
  "find-psk",
  "spend",
  "solve",
  "peer-certificate",
  "authentic",
  "doubt",
  "timer",
  "route",
] as const;
export const RETRANSMISSIONS = ["adaptive", "aggressive", "doubling"] as const;
export const DATAGRAM_STATES = { pathProved: 1, settled: 2, ended: 4 } as const;
export const ROUTES = { id: 0, hello: 1 } as const;

export type Role = (typeof ROLES)[number];
export type NumberOption = (typeof NUMBER_OPTIONS)[number];
export type BytesOption = (typeof BYTES_OPTIONS)[number];
export type Fact = (typeof FACTS)[number];
export type MessageKind = (typeof MESSAGE_KINDS)[number];
export type CoreEvent = (typeof EVENTS)[number];

export const SECRET_SIZE = 32;
export const KEY_SIZE = { client: 144, server: 96 } as const;
export const TICKET_ID_SIZE = 16;
export const SEALING_KEY_SIZE = 36;

type Call = (...args: number[]) => number;

type FunctionName =
  | "init"
  | "fault_name"
  | "reserve"
  | "live_blocks"
  | "curve_operations"
  | `authority_${"load" | "bytes" | "epoch_seconds" | "release"}`
  | `master_${"create" | "load" | "authority" | "export" | "extract" | "free"}`
  | `credential_${"new" | "add" | "check" | "key" | "erase" | "release"}`
  | `keyring_${"new" | "hold" | "trust" | "seal" | "release"}`
  | `set_${"number" | "bytes" | "time" | "farewell" | "source"}`
  | "advance"
  | "inspect_datagram"
  | "new"
  | "free"
  | "number"
  | "bytes"
  | "start"
  | "receive"
  | "answer"
  | "begin_message"
  | "write"
  | "work_ahead"
  | "update_keys"
  | "export"
  | "close"
  | "abort";

export type Exports = Record<`itls_${FunctionName}`, Call> & {
  // Not WebAssembly.Memory, which a Node project without the DOM's types cannot resolve.
  memory: { readonly buffer: ArrayBuffer };
  _initialize(): void;
};
