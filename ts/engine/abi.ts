// The headers of wasm/include/itls and the wasm port, as TypeScript sees them. Each list is in the order of a C enum,
// table or struct, and a test compares them.

export const ROLES = ["client", "server"] as const;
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
  "defer-agreement",
  "show-name",
  "certificates",
  "p256",
  "post-quantum",
  "max-record",
] as const;
export const BYTES_OPTIONS = [
  "alpn",
  "peer-name",
  "peer-authority",
  "ticket",
  "watermark",
  "redial",
  "sealing-keys",
  "server-name",
  "certificates",
  "psk-identity",
  "connection-id",
  "address",
  "suites",
  "signature-schemes",
  "resumption",
  "psk",
] as const;
/** The members of itls_info, each with its size in words: a number has one, and bytes have two. */
export const FACTS = {
  mode: 1,
  "early-data": 1,
  "early-reason": 1,
  resumption: 1,
  scheme: 1,
  suite: 1,
  alpn: 2,
  "peer-name": 2,
  "peer-domain": 2,
  "peer-authority": 2,
  "peer-epoch": 1,
  "own-name": 2,
  "own-domain": 2,
  "own-authority": 2,
  "own-epoch": 1,
  "message-limit": 1,
  delivery: 1,
  "hello-id": 2,
  "claimed-authority": 2,
  "retry-after-seconds": 1,
  redial: 2,
  "post-quantum": 1,
} as const;
export const MODES = ["full", "ticket", "first-contact", "resumed", "psk", "certificate"] as const;
export const RESUMPTIONS = ["none", "compact", "gateway-offload", "client-offload"] as const;
export const DELIVERIES = ["none", "acknowledged", "session"] as const;
export const POST_QUANTUM = ["off", "prefer", "require"] as const;
export const HELLO_PROOFS = ["none", "ticket-or-puzzle", "psk"] as const;
export const SPEND_KINDS = ["ticket", "resumption", "psk-binder", "solution"] as const;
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

export const RETRANSMISSIONS = ["adaptive", "aggressive", "doubling"] as const;
export const ROUTE_KINDS = ["connection-id", "hello"] as const;

export type Role = (typeof ROLES)[number];
export type NumberOption = (typeof NUMBER_OPTIONS)[number];
export type BytesOption = (typeof BYTES_OPTIONS)[number];
export type Fact = keyof typeof FACTS;
export type MessageKind = (typeof MESSAGE_KINDS)[number];

export const SECRET_SIZE = 32;
export const KEY_SIZE = { client: 144, server: 96 } as const;

export const SEALING_KEY_SIZE = 36;
/** Added to a number of seconds, it takes the place of a puzzle's difficulty. */
export const RETRY_AFTER = 128;

type Call = (...args: number[]) => number;

type FunctionName =
  | "init"
  | "fault_name"
  | "reserve"
  | "live_blocks"
  | "curve_operations"
  | `agreement_${"version" | "job_size" | "result_size" | "run"}`
  | `authority_${"load" | "params" | "domain" | "hash" | "epoch_seconds" | "release"}`
  | `master_${"create" | "load" | "authority" | "export" | "extract" | "free"}`
  | `credential_${"new" | "add" | "check" | "key" | "erase" | "release"}`
  | `keyring_${"new" | "hold" | "trust" | "seal" | "release"}`
  | `connection_${"new" | "free"}`
  | `set_${"time" | "close_message" | "source"}`
  | "advance"
  | "inspect_datagram"
  | "get_info"
  | "start"
  | "start_early"
  | "receive"
  | "proceed"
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
