import type { HeaderPacket } from "../engine/onepass.js";
import { ItlsError, invalidArgument, retryable } from "../errors.js";
import { notify } from "../util/async.js";
import { equalBytes } from "../util/bytes.js";
import { checkFunctions, checkOptions, integerOption } from "../util/options.js";
import type { Intake } from "./intake.js";
import type { OpenedSegment } from "./opened.js";
import { Stream, type StreamReport } from "./stream.js";

export interface SegmentReaderOptions {
  /** Hears once of each stream: when all of it has been opened, or when it is replaced, evicted or finished. */
  onStreamEnd?: ((report: StreamReport) => void) | undefined;
  /** Past this, the stream that has been silent longest is finished. Default 10,000. */
  maxStreams?: number | undefined;
}

// One recorded header, replayed from many addresses, must not push other senders' streams out.
const MAX_STREAMS_PER_SENDER = 8;

/**
 * Gathers writers' packets into segments. It keeps nothing for a source before an authentic header. It then holds
 * up to 4 partial segments for each stream, and 8 streams for each sender.
 */
export class SegmentReader<Context = unknown> {
  readonly #intake: Intake<Context>;
  readonly #maxStreams: number;
  readonly #onStreamEnd: SegmentReaderOptions["onStreamEnd"];
  readonly #onClose: () => void;
  /** In both, the stream that has been silent longest comes first. */
  readonly #bySource = new Map<string, Stream<Context>>();
  readonly #bySender = new Map<string, Set<Stream<Context>>>();
  #isClosed = false;

  /** @internal */
  constructor(intake: Intake<Context>, options: SegmentReaderOptions, onClose: () => void) {
    checkOptions(options, ["onStreamEnd", "maxStreams"], "reader");
    checkFunctions(options, ["onStreamEnd"]);
    this.#intake = intake;
    this.#maxStreams = integerOption(options.maxStreams, "maxStreams", 1, 1_000_000) ?? 10_000;
    this.#onStreamEnd = options.onStreamEnd;
    this.#onClose = onClose;
  }

  /** Whether the packet is for `read`, and not for `opener.open`. */
  accepts(packet: ArrayBuffer | ArrayBufferView): boolean {
    try {
      const parsed = this.#intake.parse(packet);
      return !parsed.isHeader || parsed.flags.stream;
    } catch {
      return false;
    }
  }

  /**
   * Resolves to the segment that this packet completes, if any. `source` tells writers apart, as a link address
   * does, and is not trusted. A source has one stream at a time. There is no need to await one packet before giving
   * the next.
   */
  async read(
    packet: ArrayBuffer | ArrayBufferView,
    source = "",
  ): Promise<OpenedSegment<Context> | undefined> {
    this.#checkCall(source);
    const parsed = this.#intake.parse(packet);
    if (parsed.isHeader) {
      this.#takeHeader(parsed, source);
      return undefined;
    }
    const stream = this.#bySource.get(source);
    if (stream === undefined) {
      throw retryable("unknown-stream", "No header has come from this source. Its writer will repeat it.");
    }
    this.#add(stream);
    return stream.add(parsed);
  }

  /**
   * Reports the source's stream now. There is no timer, so call it at the end of a file or when a sensor has gone
   * quiet.
   */
  async finish(source = ""): Promise<void> {
    this.#checkCall(source);
    await this.#drop(this.#bySource.get(source));
  }

  /** Finishes every stream. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#onClose();
    await Promise.all([...this.#bySource.values()].map((stream) => this.#drop(stream)));
  }

  #checkCall(source: unknown): void {
    if (this.#isClosed) {
      throw new ItlsError("closed", "The reader is closed.");
    }
    if (typeof source !== "string") {
      throw invalidArgument("source must be a string, such as the sender's address and port.");
    }
  }

  #takeHeader(packet: HeaderPacket, source: string): void {
    if (!packet.flags.stream) {
      throw retryable("protocol-error", "The packet is a whole message. Give it to opener.open.");
    }
    const present = this.#bySource.get(source);
    if (equalBytes(present?.header.packet.bytes, packet.bytes)) {
      return;
    }
    const header = this.#intake.authenticate(packet);
    try {
      this.#intake.checkNotRevoked(header);
    } catch (error) {
      header.wasted();
      header.series.release();
      throw error;
    }
    this.#drop(present);
    const own = [...(this.#bySender.get(header.peer.name) ?? [])];
    if (own.length >= MAX_STREAMS_PER_SENDER) {
      this.#drop(own.find(({ isProven }) => !isProven) ?? own[0]);
    }
    if (this.#bySource.size >= this.#maxStreams) {
      this.#drop(this.#bySource.values().next().value);
    }
    this.#add(new Stream(this.#intake, header, source, (report) => notify(this.#onStreamEnd, report)));
  }

  /** Or moves it to the back. */
  #add(stream: Stream<Context>): void {
    this.#remove(stream);
    const { name } = stream.header.peer;
    this.#bySource.set(stream.source, stream);
    this.#bySender.set(name, (this.#bySender.get(name) ?? new Set()).add(stream));
  }

  #remove(stream: Stream<Context>): void {
    const { name } = stream.header.peer;
    const own = this.#bySender.get(name);
    this.#bySource.delete(stream.source);
    own?.delete(stream);
    if (own?.size === 0) {
      this.#bySender.delete(name);
    }
  }

  async #drop(stream: Stream<Context> | undefined): Promise<void> {
    if (stream !== undefined) {
      this.#remove(stream);
      await stream.finish();
    }
  }
}
