import type { ConnectionDriver } from "../connection/driver.js";
import type { KeptEvent, Policy } from "../connection/policy.js";
import { awaitAnswer, REQUEST_TIMEOUT_MS } from "../connection/sending.js";
import type { Channel } from "../delivery/channel.js";
import { deliveryFault, encodeFrame, type OpenedFrame, type OpenFrame } from "../delivery/frames.js";
import { Outgoing } from "../delivery/outgoing.js";
import { randomId, Session, unsupported } from "../delivery/session.js";
import { goesAfterHandshake } from "../endpoint/early.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { Pause } from "../endpoint/events.js";
import type { HandshakeInfo } from "../endpoint/facts.js";
import { DELIVERIES } from "../engine/abi.js";
import type { ItlsError } from "../errors.js";
import { type Early, type Settings, withCore } from "../options/settings.js";
import type { ClientSession } from "./client-session.js";
import type { PeerMemory } from "./peer-memory.js";

/** The settings of a hello that offers acknowledged delivery, if its connection could have that. */
export function withDelivery(settings: Settings, resumable: ClientSession | undefined): Settings {
  const { keys, core, datagram, early } = settings;
  if (keys === undefined || core.bytes.alpn?.length || datagram !== undefined) {
    return settings;
  }
  const delivery = DELIVERIES.indexOf(resumable === undefined ? "acknowledged" : "session");
  const asControl = early?.isRequest ? encodeFrame({ ...early, type: "data" }) : undefined;
  return withCore(
    { ...settings, early: early && { ...early, asControl, preamble: resumable?.nextOpen() } },
    { numbers: { delivery } },
  );
}

/** A client's policy for one connection: its tickets, its session, and what becomes of its early data. */
export class ClientPolicy implements Policy<ConnectionDriver> {
  readonly #memory: PeerMemory;
  readonly #nextTurn: () => Promise<void>;
  readonly #resumable: ClientSession | undefined;
  #early: Early | undefined;

  constructor(memory: PeerMemory, nextTurn: () => Promise<void>, early?: Early, resumable?: ClientSession) {
    this.#memory = memory;
    this.#nextTurn = nextTurn;
    this.#early = early;
    this.#resumable = resumable;
  }

  keep(event: KeptEvent): Promise<void> {
    return this.#memory.keep(event);
  }

  /** A client pauses for a puzzle, and before slow work. Output leaves in the turn between. */
  async answer(_pause: Pause, endpoint: Endpoint): Promise<void> {
    await this.#nextTurn();
    endpoint.proceed();
  }

  onOpen(driver: ConnectionDriver): void {
    const { delivery, handshake } = driver.endpoint;
    const resumable = this.#resumable;
    const channel = driver.attach(resumable?.session ?? new Session("connection"));
    channel.closesFirst = this.#memory.offloads;
    if (resumable === undefined) {
      channel.session.ownStream = delivery?.helloId ?? randomId();
      channel.session.peerStream = `${channel.session.ownStream}.0`;
      channel.start();
    } else if (delivery === undefined) {
      resumable.beginUnacknowledged(driver, channel);
    } else if (handshake?.earlyData !== "accepted") {
      driver.write({ kind: "control", bytes: resumable.nextOpen() });
    }
    if (this.#early !== undefined) {
      this.#settleFirst(this.#early, driver, channel);
      this.#early = undefined;
    }
    driver.opened.resolve();
    resumable?.onConnected?.(driver);
  }

  onSessionFrame(frame: OpenFrame | OpenedFrame, driver: ConnectionDriver): Promise<void> {
    const channel = driver.channel as Channel;
    if (frame.type !== "opened" || this.#resumable === undefined || channel.isNumbered) {
      throw deliveryFault(`${frame.type} is out of place`);
    }
    return this.#resumable.resume(frame, driver, channel);
  }

  onEnd({ channel }: ConnectionDriver, error: ItlsError | undefined): boolean {
    if (channel !== undefined && this.#resumable !== undefined) {
      this.#resumable.noteEnd(channel, error !== undefined);
      channel.detach();
    }
    return this.#resumable !== undefined;
  }

  #settleFirst(early: Early, driver: ConnectionDriver, channel: Channel): void {
    const handshake = driver.endpoint.handshake as HandshakeInfo;
    const entry = new Outgoing(early);
    const isAccepted = handshake.earlyData === "accepted";
    channel.firstAnswer = early.isRequest ? awaitAnswer(entry, REQUEST_TIMEOUT_MS) : undefined;
    if (early.isRequest && !channel.isAcknowledged) {
      entry.withdraw(unsupported("request"));
    } else if (!isAccepted && !goesAfterHandshake(handshake, early)) {
      channel.session.giveUp([entry], "The gateway declined the early data, and it was not sent again.");
    } else if (channel.isAcknowledged) {
      const frame = channel.sendFirst(
        entry,
        isAccepted ? undefined : handshake.earlyData === "resent" ? "repeat" : "new",
      );
      if (frame !== undefined) {
        driver.write(frame);
      }
    }
  }
}
