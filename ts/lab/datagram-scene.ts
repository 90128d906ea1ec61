// Two Endpoints on datagrams, with an emulated link between them, in virtual time.

import type { SentDatagram } from "../endpoint/datagrams.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { EndpointEvent } from "../endpoint/events.js";
import type { VirtualClock } from "./clock.js";
import { DatagramLink, type LinkModel } from "./link.js";
import { seededNumbers } from "./random.js";
import { otherSide, type Side } from "./sides.js";

export interface SceneOptions {
  readonly link: Partial<LinkModel>;
  readonly seed: number;
  /** The share of datagrams that are held back, by up to a round trip, so that later ones pass them. */
  readonly reorder: number;
  /** The share that arrive twice, the copy up to a round trip later. */
  readonly duplicate: number;
  /** How long each side does nothing else at its `work` pause. */
  readonly computeMs: Readonly<Record<Side, number>>;
  /** Must answer every pause. */
  onEvent(side: Side, event: EndpointEvent): void;
  onSent(side: Side, datagram: SentDatagram, lost: boolean): void;
  /** What arrives in place of a datagram. */
  tamper?(from: Side, datagram: Uint8Array): readonly Uint8Array[];
}

interface Seat {
  readonly endpoint: Endpoint;
  cancelTimer?: (() => void) | undefined;
  /** While it computes: what has arrived meanwhile. */
  backlog?: Uint8Array[] | undefined;
}

// Apart from the link's own four streams of dice.
const DICE_OFFSET = 2 ** 30;

export class DatagramScene {
  readonly #clock: VirtualClock;
  readonly #options: SceneOptions;
  readonly #link: DatagramLink;
  readonly #dice: () => number;
  readonly #seats: Record<Side, Seat>;

  /** Both Endpoints must take their `datagram.clock` from `clock`. */
  constructor(clock: VirtualClock, ends: Record<Side, Endpoint>, options: SceneOptions) {
    this.#clock = clock;
    this.#options = options;
    this.#link = new DatagramLink(options.link, clock, options.seed);
    this.#dice = seededNumbers(DICE_OFFSET + options.seed);
    this.#seats = { client: { endpoint: ends.client }, server: { endpoint: ends.server } };
  }

  /** Acts on a side's events, output and timer. Call it after any call of your own on that Endpoint. */
  attend(side: Side): void {
    const seat = this.#seats[side];
    const { endpoint } = seat;
    seat.cancelTimer?.();
    for (let batch = endpoint.takeEvents(); batch.length > 0; batch = endpoint.takeEvents()) {
      for (const event of batch) {
        this.#handle(side, event);
      }
    }
    for (let datagram = endpoint.takeDatagram(); datagram; datagram = endpoint.takeDatagram()) {
      this.#send(side, datagram);
    }
    const waitMs = seat.backlog === undefined ? endpoint.datagram?.timeoutMs : undefined;
    if (waitMs !== undefined) {
      // Rounded, since a sum of fractions may fall just short of the whole millisecond that is due.
      seat.cancelTimer = this.#clock.at(Math.round(this.#clock.nowMs + waitMs), () => {
        endpoint.datagram?.handleTimeout();
        this.attend(side);
      });
    }
  }

  #handle(side: Side, event: EndpointEvent): void {
    const seat = this.#seats[side];
    const computeMs = this.#options.computeMs[side];
    if (event.type !== "pause" || event.question !== "work" || computeMs === 0) {
      this.#options.onEvent(side, event);
      return;
    }
    const backlog: Uint8Array[] = [];
    seat.backlog = backlog;
    this.#clock.at(this.#clock.nowMs + computeMs, () => {
      seat.backlog = undefined;
      this.#options.onEvent(side, event);
      this.attend(side);
      for (const datagram of backlog) {
        this.#arrive(side, datagram);
      }
    });
  }

  #send(from: Side, datagram: SentDatagram): void {
    const { reorder, duplicate, link, tamper, onSent } = this.#options;
    const lateMs = (): number => this.#dice() * 2 * (link.latencyMs ?? 0);
    const delays = [this.#dice() < reorder ? lateMs() : 0, ...(this.#dice() < duplicate ? [lateMs()] : [])];
    const { lost } = this.#link.send(from, datagram.bytes, (bytes) => {
      for (const arriving of tamper?.(from, bytes) ?? [bytes]) {
        for (const delayMs of delays) {
          this.#clock.at(this.#clock.nowMs + delayMs, () => this.#arrive(otherSide(from), arriving));
        }
      }
    });
    onSent(from, datagram, lost);
  }

  #arrive(side: Side, datagram: Uint8Array): void {
    const { endpoint, backlog } = this.#seats[side];
    if (backlog === undefined) {
      endpoint.receive(datagram);
      this.attend(side);
    } else {
      backlog.push(datagram);
    }
  }
}
