// What both entry points export as it is.
export type { BackoffOptions } from "./client/backoff.js";
export type { Client, ClientOptions, ClientState, StateChange } from "./client/client.js";
export type { ClientTarget, ConnectOptions, Target } from "./client/connect.js";
export type { Urls } from "./client/target.js";
export type { ByteStream, CarrierName } from "./connection/carrier.js";
export type { Connection } from "./connection/connection.js";
export type { CloseOptions } from "./connection/control.js";
export type { DatagramOptions, Retransmission } from "./connection/datagram-options.js";
export { Endpoint } from "./connection/endpoint.js";
export type { DatagramRoute, DatagramState } from "./connection/endpoint-datagram.js";
export type {
  ClientEndpointOptions,
  EarlyData,
  FirstContactOptions,
  ResumptionOptions,
  ServerEndpointOptions,
  TicketOptions,
} from "./connection/endpoint-options.js";
export type { EndpointEvent, Pause, Refusal, Standing } from "./connection/events.js";
export type {
  AnonymousPeer,
  CertificatePeer,
  EarlyDataReason,
  HandshakeInfo,
  IdentityPeer,
  Mode,
  Peer,
  PskPeer,
  ResumptionKind,
  Scheme,
  Suite,
} from "./connection/facts.js";
export type { ReceiveOptions } from "./connection/inbox.js";
export type { CloseInfo } from "./connection/link.js";
export type { Warning } from "./connection/link-options.js";
export type { Data, Message } from "./connection/message.js";
export type { CertificateOptions, FallbackOptions } from "./connection/plain-tls.js";
export type { ClientPsk, Psk, PskMode } from "./connection/psk.js";
export type { Store } from "./connection/store.js";
export type { MessageTrace, RecordTrace, Trace, TraceField } from "./connection/trace.js";
export type { HostAead } from "./engine/engine.js";
export { useModule } from "./engine/precompiled.js";
export { type ErrorCode, ItlsError } from "./errors.js";
export type { PuzzleOptions } from "./gateway/admission.js";
export type { AcceptOptions, Gateway, GatewayCloseOptions } from "./gateway/gateway.js";
export type { ReloadOptions } from "./gateway/identity.js";
export type { Observation } from "./gateway/observation.js";
export type { AuthorizeInfo, ErrorInfo, GatewayOptions, Handler } from "./gateway/options.js";
export {
  Authority,
  type AuthorityOptions,
  type Duration,
  type IssueOptions,
  type Predecessor,
  type RotateOptions,
} from "./keys/authority.js";
export { ItlsCredential } from "./keys/credential.js";
export type { CredentialSource, Credentials, Trust } from "./keys/keyring.js";
export type { AuthorityParams } from "./keys/params.js";
export type { Revocation } from "./keys/revocation.js";
export type { RevocationPage, RevocationSource } from "./keys/revocation-feed.js";
export type { EnrolOptions } from "./lifecycle/enrol.js";
export type { RenewOptions } from "./lifecycle/renew.js";
export type { Renewer, RenewerOptions } from "./lifecycle/renewer.js";
export * from "./onepass/index.js";
export { IndexedDbStore } from "./stores/indexeddb.js";
export { MemoryStore, type MemoryStoreOptions } from "./stores/memory.js";
