import type { SamplePacket } from "../engine/onepass.js";
import { ItlsError } from "../errors.js";
import type { IdentityPeer } from "../keys/peer.js";
import { ignore } from "../util/async.js";
import type { Authentic, Intake } from "./intake.js";
import { type OpenedSegment, type Sample, sampleOf } from "./opened.js";
import { replayed } from "./opened-record.js";

/** What became of one stream at this reader. */
export interface StreamReport {
  readonly peer: IdentityPeer;
  readonly source: string;
  readonly stream: string;
  /** The numbers of the segments, below the highest opened, that were not. */
  readonly missing: readonly number[];
  /** Whether its end never came, so that any number of later segments may be missing too. */
  readonly truncated: boolean;
}

const MAX_PARTIAL_SEGMENTS = 4;

/** One header's segments, from one source. Packets wait here, still encrypted, for their tag. */
export class Stream<Context> {
  readonly header: Authentic;
  readonly source: string;
  readonly #intake: Intake<Context>;
  readonly #onEnd: (report: StreamReport) => void;
  /** By segment and then position. The segment least recently added to comes first. */
  readonly #partial = new Map<number, (SamplePacket | undefined)[]>();
  /** Bit n is for segment n. Those seen are authentic and not to be tried again; some are still being opened. */
  #seen = 0n;
  #opened = 0n;
  #highest = -1;
  #hasEnded = false;
  #isReported = false;
  #isCharged = false;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(
    intake: Intake<Context>,
    header: Authentic,
    source: string,
    onEnd: (report: StreamReport) => void,
  ) {
    this.#intake = intake;
    this.header = header;
    this.source = source;
    this.#onEnd = onEnd;
  }

  /** Whether it has brought anything new, which a replayed header alone never does. */
  get isProven(): boolean {
    return this.#opened !== 0n;
  }

  async add(packet: SamplePacket): Promise<OpenedSegment<Context> | undefined> {
    const bit = 1n << BigInt(packet.segment);
    if ((this.#seen & bit) !== 0n) {
      throw replayed();
    }
    const packets = this.#gather(packet);
    if (packets === undefined) {
      return undefined;
    }
    const samples = this.header.series.read(packets).flatMap((bytes, position) => {
      const { kind } = packets[position] as SamplePacket;
      return kind === "text" || kind === "binary" ? [sampleOf(bytes, kind === "text")] : [];
    });
    this.#seen |= bit;
    // One at a time, or a store that answers out of order would make segments seem late.
    const opening = this.#turn.then(() =>
      this.#release(packet.segment, samples, packets.at(-1)?.kind === "end"),
    );
    this.#turn = opening.catch(ignore);
    try {
      const segment = await opening;
      this.#partial.delete(packet.segment);
      return segment;
    } catch (error) {
      if (error instanceof ItlsError && error.code === "replayed") {
        this.#partial.delete(packet.segment);
        this.#chargeIfUnproven();
      } else {
        this.#seen &= ~bit;
      }
      throw error;
    }
  }

  /** Erases its keys now, and reports when the segments being opened have been. */
  async finish(): Promise<void> {
    this.header.series.release();
    // At once, so that a burst of headers is stopped before its end.
    if (this.#seen === 0n) {
      this.#chargeIfUnproven();
    }
    await this.#turn;
    this.#chargeIfUnproven();
    this.#report();
  }

  #chargeIfUnproven(): void {
    if (!this.isProven && !this.#isCharged) {
      this.#isCharged = true;
      this.header.wasted();
    }
  }

  /** The segment's packets, if they are all here. A later packet replaces an earlier, which may be forged. */
  #gather(packet: SamplePacket): SamplePacket[] | undefined {
    const slots = this.#partial.get(packet.segment) ?? [];
    slots[packet.position] = packet;
    this.#partial.delete(packet.segment);
    if (this.#partial.size >= MAX_PARTIAL_SEGMENTS) {
      this.#partial.delete(this.#partial.keys().next().value as number);
    }
    this.#partial.set(packet.segment, slots);
    const last = slots.findIndex((slot) => slot === undefined || slot.hasTag);
    const isWhole = slots[last] !== undefined && packet.position <= last;
    return isWhole ? (slots.slice(0, last + 1) as SamplePacket[]) : undefined;
  }

  async #release(sequence: number, samples: Sample[], last: boolean): Promise<OpenedSegment<Context>> {
    const { id } = this.header;
    const origin = await this.#intake.admit(this.header, `${id}/${sequence}`);
    const ahead = sequence - this.#highest - 1;
    this.#opened |= 1n << BigInt(sequence);
    this.#highest = Math.max(this.#highest, sequence);
    this.#hasEnded ||= last;
    if (this.#hasEnded && this.#missing().length === 0) {
      this.#report();
    }
    return { ...origin, samples, stream: id, sequence, skipped: Math.max(ahead, 0), late: ahead < 0, last };
  }

  #missing(): number[] {
    const numbers = Array.from({ length: this.#highest + 1 }, (_, sequence) => sequence);
    return numbers.filter((sequence) => ((this.#opened >> BigInt(sequence)) & 1n) === 0n);
  }

  #report(): void {
    if (!this.#isReported) {
      this.#isReported = true;
      const { peer, id } = this.header;
      this.#onEnd({
        peer,
        source: this.source,
        stream: id,
        missing: this.#missing(),
        truncated: !this.#hasEnded,
      });
    }
  }
}
