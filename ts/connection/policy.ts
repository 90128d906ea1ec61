import type { FirstVerdict } from "../delivery/channel.js";
import type { OpenedFrame, OpenFrame } from "../delivery/frames.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { EndpointEvent, Pause } from "../endpoint/events.js";
import type { ItlsError } from "../errors.js";

export type KeptEvent = EndpointEvent & { type: "ticket" | "watermark" };

/** What a role decides for one connection. Input waits while a promise of the hooks for frames and messages is pending. */
export interface Policy<Driver> {
  /** Must not reject. */
  keep(event: KeptEvent): Promise<void>;
  /** Calls `proceed` or `refuse` on the endpoint before it resolves. */
  answer(pause: Pause, endpoint: Endpoint): Promise<void>;
  /** The handshake has opened. It gives the driver a session, now or after the client's `open`. */
  onOpen(driver: Driver): void;
  onSessionFrame(frame: OpenFrame | OpenedFrame, driver: Driver): Promise<void> | undefined;
  /** On a gateway: whether a first message that may have had a copy is to be delivered. */
  admitFirst?(isRepeat: boolean, driver: Driver): Promise<FirstVerdict>;
  /** On a gateway: what must be done before the next numbered message is delivered, if anything. */
  beforeMessage?(): Promise<void> | undefined;
  /** The driver has run, so `bufferedBytes` may have changed. */
  afterRun?(driver: Driver): void;
  /** The connection has ended. Says whether its session goes on. */
  onEnd(driver: Driver, error: ItlsError | undefined): boolean;
}
