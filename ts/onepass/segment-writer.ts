import {
  type CorePair,
  MAX_SAMPLE_SIZE,
  SEGMENT_SAMPLES,
  STREAM_SEGMENTS,
  type WithSeries,
} from "../engine/onepass.js";
import { ItlsError } from "../errors.js";
import { type Data, payloadOf } from "../options/payload.js";
import { type Bytes, NO_BYTES } from "../util/bytes.js";
import { checkOptions, integerOption } from "../util/options.js";
import { DAY_SECONDS } from "../util/time.js";

export interface SegmentWriterOptions {
  /** How many samples share a tag, from 1 to 16. Default 4. */
  samplesPerTag?: number | undefined;
  /**
   * How often the header is repeated, for a reader that missed it or has restarted. It also precedes the second
   * segment. Default 16.
   */
  segmentsPerHeader?: number | undefined;
  /**
   * After this long, after 255 segments or after a change of key, the next segment begins a new stream. Default
   * 3,600.
   */
  streamSeconds?: number | undefined;
}

/** What a writer needs of its sealer. */
interface Keys {
  now(): number;
  pair(): CorePair;
  begin(): WithSeries;
}

interface Stream extends WithSeries {
  readonly pair: CorePair;
  readonly beganMs: number;
  segments: number;
}

/** Encrypts each sample at once, and sends one tag for several. Each method returns packets to send in order. */
export class SegmentWriter {
  readonly #keys: Keys;
  readonly #samplesPerTag: number;
  readonly #segmentsPerHeader: number;
  readonly #streamMs: number;
  #stream: Stream | undefined;
  #untagged = 0;

  /** @internal */
  constructor(keys: Keys, options: SegmentWriterOptions) {
    checkOptions(options, ["samplesPerTag", "segmentsPerHeader", "streamSeconds"], "writer");
    this.#keys = keys;
    this.#samplesPerTag = integerOption(options.samplesPerTag, "samplesPerTag", 1, SEGMENT_SAMPLES) ?? 4;
    this.#segmentsPerHeader =
      integerOption(options.segmentsPerHeader, "segmentsPerHeader", 1, STREAM_SEGMENTS) ?? 16;
    this.#streamMs =
      (integerOption(options.streamSeconds, "streamSeconds", 1, 30 * DAY_SECONDS) ?? 3600) * 1000;
  }

  /**
   * Encrypts a string or up to 255 bytes. The sample's packet follows the last stream's end and a header, when
   * those are due.
   */
  write(sample: Data): Bytes[] {
    const { kind, bytes } = payloadOf(sample);
    if (bytes.length > MAX_SAMPLE_SIZE) {
      throw new ItlsError(
        "message-too-large",
        `A sample holds at most ${MAX_SAMPLE_SIZE} bytes, not ${bytes.length}. Use seal for more.`,
      );
    }
    const pair = this.#keys.pair();
    const packets = this.#untagged === 0 ? this.#beginSegment(pair) : [];
    return [...packets, this.#write(kind, this.#untagged + 1 === this.#samplesPerTag, bytes)];
  }

  /** A tag for the samples that have none yet, so that the reader can release them. */
  flush(): Bytes[] {
    return this.#untagged === 0 ? [] : [this.#write("flush", true, NO_BYTES)];
  }

  /** Flushes, marks the stream as whole and erases its keys. A later sample begins another. */
  end(): Bytes[] {
    const packets = this.#stream === undefined ? [] : [this.#write("end", true, NO_BYTES)];
    this.#stream?.series.release();
    this.#stream = undefined;
    return packets;
  }

  #beginSegment(pair: CorePair): Bytes[] {
    const nowMs = this.#keys.now();
    const stream = this.#stream;
    // The last segment is kept for the end. A header from before the clock was set back is dated ahead.
    if (
      stream?.pair === pair &&
      stream.segments < STREAM_SEGMENTS - 1 &&
      nowMs >= stream.beganMs &&
      nowMs - stream.beganMs < this.#streamMs
    ) {
      // Before the second segment too, so that no one lost packet costs more than a segment.
      const repeats = stream.segments === 1 || stream.segments % this.#segmentsPerHeader === 0;
      return repeats ? [stream.bytes.slice()] : [];
    }
    // Before the end is written, which a failure here would lose.
    const next = this.#keys.begin();
    const ending = this.end();
    this.#stream = { ...next, pair, beganMs: nowMs, segments: 0 };
    return [...ending, next.bytes.slice()];
  }

  #write(...what: Parameters<Stream["series"]["write"]>): Bytes {
    const stream = this.#stream as Stream;
    const packet = stream.series.write(...what);
    const [, withTag] = what;
    this.#untagged = withTag ? 0 : this.#untagged + 1;
    stream.segments += Number(withTag);
    return packet;
  }
}
