import type { Role } from "../engine/abi.js";
import { loadCertificates, loadEngine } from "../engine/load.js";
import { ItlsError, invalidArgument } from "../errors.js";
import type { Peer } from "../keys/peer.js";
import { withDatagram } from "../options/datagram.js";
import { type Data, payloadOf } from "../options/payload.js";
import type { ClientEndpointOptions, ServerEndpointOptions } from "../options/protocol.js";
import { encodePsk, type Psk } from "../options/psk.js";
import { clientSettings, MAX_PUZZLE_DIFFICULTY, type Settings, serverSettings } from "../options/settings.js";
import { type Bytes, NO_BYTES, viewOf } from "../util/bytes.js";
import { checkOptions, choiceOption, integerOption } from "../util/options.js";
import type { Claim } from "./claim.js";
import { type CloseOptions, encodeClose, encodeLeave, encodePing } from "./control.js";
import { type DatagramRoute, type DatagramState, routeOf, type SentDatagram } from "./datagrams.js";
import { Driver } from "./driver.js";
import { checkState } from "./errors.js";
import type { EndpointEvent, Refusal } from "./events.js";
import { exporterArguments } from "./exporter.js";
import { type Facts, type HandshakeInfo, readName } from "./facts.js";

const REFUSALS = { "access-denied": "ACCESS_DENIED", revoked: "REVOKED", overloaded: "OVERLOADED" } as const;

/**
 * One end of a connection, with no socket or timer. Give it the peer's bytes with `receive`; after any call,
 * collect `takeEvents()` and `takeOutput()`. A peer's fault becomes an `error` event; only misuse throws.
 * On datagrams, each `receive` and `takeOutput` is one datagram, and `datagram` has a timer to keep.
 */
export class Endpoint {
  readonly role: Role;
  readonly #driver: Driver;

  /** Needed once before an Endpoint that has no credential, or that uses certificates. */
  static async load(options: { certificates?: boolean } = {}): Promise<void> {
    checkOptions(options, ["certificates"], "Endpoint.load");
    await Promise.all([loadEngine(), options.certificates && loadCertificates()]);
  }

  /** Its hello is in the output at once. */
  static client(options: ClientEndpointOptions): Endpoint {
    return new Endpoint(withDatagram(clientSettings(options), options.datagram));
  }

  static server(options: ServerEndpointOptions): Endpoint {
    return new Endpoint(withDatagram(serverSettings(options), options.datagram));
  }

  /** Where a datagram belongs, for a port that many connections share, with IDs of one size. */
  static inspectDatagram(datagram: ArrayBuffer | ArrayBufferView, connectionIdSize = 0): DatagramRoute {
    return routeOf(datagram, connectionIdSize);
  }

  /** @internal */
  constructor(settings: Settings) {
    this.role = settings.role;
    this.#driver = new Driver(settings);
  }

  /** @internal */
  get sentEarlyData(): boolean {
    return this.#driver.sentEarlyData;
  }

  /** Undefined until the peer has proved who it is. */
  get peer(): Peer | undefined {
    return this.#driver.facts?.peer;
  }

  /** On a server, who the client says it is, until it has proved that. It outlasts an `error` event. */
  get claimed(): Claim | undefined {
    return this.#driver.claim;
  }

  /** @internal Whose state or PSK a `spend` pause is about. */
  claimedPeer(kind: "identity" | "psk"): Peer {
    const { core, listener } = this.#driver;
    return kind === "psk" ? { kind, identity: listener.pskIdentity as string } : readName(core);
  }

  get handshake(): HandshakeInfo | undefined {
    return this.#driver.facts?.handshake;
  }

  /** @internal */
  get keys(): Facts["keys"] {
    return this.#driver.facts?.keys;
  }

  get alpn(): string | undefined {
    return this.#driver.facts?.alpn;
  }

  /** With ALPN, certificates or an external PSK, a connection is a byte stream: it has no messages or pings. */
  get isStream(): boolean {
    return this.#driver.isStream;
  }

  get paused(): boolean {
    return this.#driver.pause !== undefined;
  }

  get canSend(): boolean {
    return this.#driver.canSend;
  }

  /** Undefined on a byte stream. */
  get datagram(): DatagramState | undefined {
    return this.#driver.datagrams;
  }

  /** The option of that name or, if it is less, what one datagram holds now. */
  get maxMessageSize(): number {
    return this.#driver.maxMessageSize;
  }

  /** Bytes waiting for `takeOutput`. */
  get outputSize(): number {
    return this.#driver.datagrams?.outputSize ?? this.#driver.listener.output.size;
  }

  /** The next bytes for the peer, if there are any. A datagram comes whole, whatever `most` says. */
  takeOutput(most = Infinity): Bytes | undefined {
    return (
      this.#driver.datagrams?.take()?.bytes ?? (this.#driver.listener.output.take(most) as Bytes | undefined)
    );
  }

  /** @internal */
  takeDatagram(): SentDatagram | undefined {
    return this.#driver.datagrams?.take();
  }

  takeEvents(): EndpointEvent[] {
    return this.#driver.takeEvents();
  }

  /** Bytes from the peer, split anywhere, or one datagram. After the end they are ignored. */
  receive(data: ArrayBuffer | ArrayBufferView): void {
    const bytes = viewOf(data);
    if (bytes === undefined) {
      throw invalidArgument("receive takes bytes.");
    }
    this.#driver.receive(bytes);
  }

  /** The carrier has no more bytes. Without the peer's close_notify, that is an error: `cause`, if given. */
  receiveEnd(cause?: ItlsError): void {
    checkState(!this.paused, "receiveEnd must wait until the pause has been answered.");
    this.#driver.receiveEnd(cause);
  }

  /** Answers a pause with yes. `found` is the state for `take-ticket`, or the key for `find-psk`. */
  proceed(found?: Uint8Array | Psk): void {
    if (
      this.#driver.pause === "find-psk" &&
      found !== undefined &&
      this.#driver.listener.pskIdentity !== undefined
    ) {
      const psk = encodePsk(found as Psk);
      this.#driver.answer(undefined, psk);
      psk.fill(0);
    } else {
      this.#driver.answer(undefined, this.#driver.pause === "take-ticket" ? viewOf(found) : undefined);
    }
  }

  /**
   * Answers `admit` by demanding a puzzle of this many bits, unless the hello holds a valid ticket or PSK. On
   * datagrams, 0 demands only that an unproved address be proved first.
   */
  challenge(difficulty: number): void {
    const bits = integerOption(
      difficulty ?? null,
      "difficulty",
      this.#driver.datagrams ? 0 : 1,
      MAX_PUZZLE_DIFFICULTY,
    ) as number;
    checkState(
      this.#driver.pause === "admit" || this.#driver.core.released,
      "Only admit can be answered with a puzzle.",
    );
    this.#driver.answer(undefined, Uint8Array.of(bits));
  }

  /** Answers a pause with no. That declines the early data at `take-ticket` and `check-replay`. */
  refuse(why: Refusal = "access-denied"): void {
    choiceOption(why, "The refusal", Object.keys(REFUSALS));
    this.#driver.answer(REFUSALS[why]);
  }

  send(data: Data): void {
    const payload = payloadOf(data);
    this.#driver.checkCanSend();
    this.#driver.checkSize(payload, this.isStream);
    this.#driver.write(payload);
    if (this.#driver.error !== undefined) {
      throw this.#driver.error;
    }
  }

  /** The peer's Endpoint answers by itself. A byte stream has no pings, except on datagrams. */
  ping(): void {
    this.#driver.checkCanSend();
    if (this.isStream && this.#driver.datagrams !== undefined) {
      this.updateKeys({ askPeer: false }); // which the peer must acknowledge
      return;
    }
    checkState(!this.isStream, "A byte stream has no pings.");
    this.#driver.sendControl(encodePing());
  }

  /** @internal Gives a client the `leave` event. Not on a byte stream. */
  askToLeave(): void {
    this.#driver.sendControl(encodeLeave());
  }

  /** @internal Once a client's hello has left, does what need not wait for the answer. */
  workAhead(): void {
    this.#driver.step(() => this.#driver.core.workAhead());
  }

  /** Replaces the sending key, and asks the peer to replace its own unless `askPeer` is false. */
  updateKeys({ askPeer = true }: { askPeer?: boolean } = {}): void {
    this.#driver.checkCanSend();
    this.#driver.step(() => this.#driver.core.updateKeys(askPeer));
  }

  /** RFC 8446, section 7.5. */
  exportKeyingMaterial(
    length: number,
    label: string,
    context: ArrayBuffer | ArrayBufferView = NO_BYTES,
  ): Bytes {
    const checked = exporterArguments(length, label, context);
    checkState(
      this.#driver.open && !this.#driver.core.released,
      "Keys can be exported only while the connection is open.",
    );
    return this.#driver.core.export(...checked);
  }

  /** Sends close_notify. Receiving goes on until the peer's. On a byte stream, code and reason are not sent. */
  close(options: CloseOptions = {}): void {
    this.#driver.close(encodeClose(options));
  }

  /** Ends the connection with an `error` event and an alert: `internal_error`, unless the error is `revoked`. */
  abort(error = new ItlsError("aborted", "The connection was aborted on this side.")): void {
    this.#driver.abort(error.code === "revoked" ? "REVOKED" : "INTERNAL", error);
  }

  /** Wipes the keys and frees the memory, telling the peer nothing. The end of a connection does the same. */
  destroy(): void {
    this.#driver.destroy();
  }
}
