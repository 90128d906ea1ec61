// What both entry points export as it is.
export type { BackoffOptions } from "./client/backoff.js";
export type { Client, ClientOptions, ClientState, StateChange } from "./client/client.js";
export type { ClientTarget, ConnectOptions, Target } from "./client/connect.js";
export type { Urls } from "./client/target.js";
export type { WebSocketClass, WebSocketOptions } from "./client/web-socket-class.js";
export type { ByteStream, CarrierName } from "./connection/carrier.js";
export type { Connection } from "./connection/connection.js";
export type { CloseInfo } from "./connection/driver.js";
export type { RequestOptions, SendOptions } from "./connection/sending.js";
export type { ReceiveOptions } from "./delivery/inbox.js";
export type { Message } from "./delivery/message.js";
export type { Claim } from "./endpoint/claim.js";
export type { CloseOptions } from "./endpoint/control.js";
export type { DatagramRoute, DatagramState } from "./endpoint/datagrams.js";
export { Endpoint } from "./endpoint/endpoint.js";
export type { EndpointEvent, Pause, Proof, Refusal } from "./endpoint/events.js";
export type { EarlyDataReason, HandshakeInfo } from "./endpoint/facts.js";
export type { EndpointMessage } from "./endpoint/message.js";
export type { HostAead } from "./engine/engine.js";
export { useModule } from "./engine/precompiled.js";
export type { MessageTrace, RecordTrace, Trace, TraceField } from "./engine/trace.js";
export { type ErrorCode, ItlsError, type UndeliveredMessage } from "./errors.js";
export type { AcceptOptions, Gateway, GatewayCloseOptions } from "./gateway/gateway.js";
export type { ReloadOptions } from "./gateway/identity.js";
export type { Observation } from "./gateway/observation.js";
export type { AuthorizeInfo, ErrorInfo, GatewayOptions, Handler } from "./gateway/options.js";
export type { PuzzleOptions } from "./gateway/puzzles.js";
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
export type { AnonymousPeer, CertificatePeer, IdentityPeer, Peer, PskPeer } from "./keys/peer.js";
export type { Revocation } from "./keys/revocation.js";
export type { RevocationPage, RevocationSource } from "./keys/revocation-source.js";
export type { EnrolOptions } from "./lifecycle/enrol.js";
export type { RenewOptions } from "./lifecycle/renew.js";
export type { Renewer, RenewerOptions } from "./lifecycle/renewer.js";
export * from "./onepass/index.js";
export type { Mode, ResumptionKind, Scheme, Suite } from "./options/algorithms.js";
export type { Verdict } from "./options/authorize.js";
export type { Warning } from "./options/connection.js";
export type { DatagramOptions, Retransmission } from "./options/datagram.js";
export type { Data } from "./options/payload.js";
export type { CertificateOptions, FallbackOptions } from "./options/plain-tls.js";
export type {
  ClientEndpointOptions,
  EarlyData,
  FirstContactOptions,
  ResumptionOptions,
  ServerEndpointOptions,
  TicketOptions,
} from "./options/protocol.js";
export type { ClientPsk, Psk, PskMode } from "./options/psk.js";
export type { Store } from "./options/store.js";
export { IndexedDbStore } from "./stores/indexeddb.js";
export { MemoryStore, type MemoryStoreOptions } from "./stores/memory.js";
