import { retryable } from "../errors.js";
import type { ItlsCredential } from "../keys/credential.js";
import type { Revocation } from "../keys/revocation.js";
import { Intake } from "./intake.js";
import { type OpenedMessage, sampleOf } from "./opened.js";
import type { OpenerOptions } from "./options.js";
import { SegmentReader, type SegmentReaderOptions } from "./segment-reader.js";

/** Opens what was sealed to its name, once each. */
export class Opener<Context = unknown> {
  readonly #intake: Intake<Context>;
  readonly #readers = new Set<SegmentReader<Context>>();

  /** @internal */
  constructor(options: OpenerOptions<Context>) {
    this.#intake = new Intake(options);
  }

  /** Resolves when the message has proved authentic and is in the replay record. */
  async open(packet: ArrayBuffer | ArrayBufferView): Promise<OpenedMessage<Context>> {
    const parsed = this.#intake.parse(packet);
    if (!parsed.isHeader || parsed.flags.stream) {
      throw retryable(
        "protocol-error",
        "The packet is part of a stream. Give it to a reader: see opener.reader().",
      );
    }
    const header = this.#intake.authenticate(parsed);
    header.series.release();
    try {
      const sample = sampleOf(header.bytes, parsed.flags.text);
      return { ...sample, ...(await this.#intake.admit(header, header.id)) };
    } catch (error) {
      header.wasted();
      throw error;
    }
  }

  /** For the packets of any number of senders' writers. */
  reader(options: SegmentReaderOptions = {}): SegmentReader<Context> {
    this.#intake.checkOpen();
    const reader = new SegmentReader(this.#intake, options, () => this.#readers.delete(reader));
    this.#readers.add(reader);
    return reader;
  }

  /**
   * A new store looks like one that was lost, so messages from before its record began are refused. This
   * accepts them, for all who share the store, until it is lost. Call it once, at installation.
   */
  async acceptEarlierMessages(): Promise<void> {
    this.#intake.checkOpen();
    await this.#intake.record.acceptEarlier();
  }

  /** As a gateway's: takes effect here at once, and is passed to each source of revocations. */
  revoke(what: Revocation | ItlsCredential): Promise<void> {
    return this.#intake.revocations.revoke(what);
  }

  /** Closes its readers, and erases the pairwise secrets. */
  async close(): Promise<void> {
    this.#intake.close();
    await Promise.all([...this.#readers].map((reader) => reader.close()));
  }
}

/** Creates the receiving side of one-pass messages (docs/one-pass.md). */
export function createOpener<Context = unknown>(options: OpenerOptions<Context>): Opener<Context> {
  return new Opener(options);
}
