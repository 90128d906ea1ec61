// The cost of records: the client seals them, and the server opens them.
import type { Endpoint } from "../../connection/endpoint.js";
import type { Suite } from "../../connection/facts.js";
import type { HostAead } from "../../engine/engine.js";
import { ItlsError } from "../../errors.js";
import { type Fit, fitLine, recordMs } from "./fit.js";
import { HANDSHAKES, type Kit } from "./handshakes.js";
import { Pair, untimed } from "./pair.js";
import { type BySide, type Timed, typical } from "./stopwatch.js";
import { type Trial, trialOf } from "./trial.js";

export interface CipherCost {
  readonly suite: Suite;
  /** 0 for the module's cipher. Above that, the size from which the host's takes over. */
  readonly fromSize: number;
  /** What a record adds to its data. */
  readonly overheadBytes: number;
  readonly seal: Fit;
  readonly open: Fit;
}

export const FULL_RECORD = 16_384;

const SIZES = [16, 64, 256, 1024, 4096, 8192, FULL_RECORD];
/** Records between two readings of the clock, which costs as much as a short one. */
const BATCH = 8;

function transfer({ client, server }: BySide<Endpoint>, data: Uint8Array, timed: Timed): number {
  const records = timed("client", () =>
    Array.from({ length: BATCH }, () => {
      client.send(data);
      return client.takeOutput() as Uint8Array;
    }),
  );
  const events = timed("server", () =>
    records.flatMap((record) => {
      server.receive(record);
      return server.takeEvents();
    }),
  );
  if (events.filter(({ type }) => type === "message").length !== BATCH) {
    throw new ItlsError("internal", "A record that was being timed did not arrive.");
  }
  return records[0]?.length ?? 0;
}

export class CipherBench {
  readonly trials: readonly Trial[];
  readonly #sizes: readonly number[];
  readonly #about: Omit<CipherCost, "seal" | "open">;
  readonly #ends: BySide<Endpoint>;

  /** The module's cipher, and the host's if it serves this suite. */
  static of(suite: Suite, kit: Kit, aead: HostAead | undefined): CipherBench[] {
    const own = new CipherBench(suite, kit);
    const isHosted = aead !== undefined && suite.includes("GCM") && aead.fromSize < FULL_RECORD / 2;
    return isHosted ? [own, new CipherBench(suite, kit, aead)] : [own];
  }

  private constructor(suite: Suite, kit: Kit, aead?: HostAead) {
    const fromSize = aead === undefined ? 0 : Math.max(1, aead.fromSize);
    // A PSK's connection is a byte stream, so each write is one record with nothing added.
    this.#ends = new Pair(HANDSHAKES["tls-psk"], kit, suite, aead).open();
    this.#sizes = SIZES.filter((size) => size >= fromSize);
    this.#about = { suite, fromSize, overheadBytes: transfer(this.#ends, new Uint8Array(1), untimed) - 1 };
    this.trials = this.#sizes.map((size) => {
      const data = new Uint8Array(size);
      return trialOf(`${suite} records`, (timed) => transfer(this.#ends, data, timed));
    });
  }

  result(): CipherCost {
    const fitOf = (side: keyof BySide): Fit =>
      fitLine(
        this.trials.map(({ samples }, i) => ({
          size: this.#sizes[i] as number,
          ms: typical(samples)[side] / BATCH,
        })),
      );
    return { ...this.#about, seal: fitOf("client"), open: fitOf("server") };
  }

  release(): void {
    this.#ends.client.destroy();
    this.#ends.server.destroy();
  }
}

/** The line that holds for records of this size. */
export function cipherFor(ciphers: readonly CipherCost[], suite: Suite, size: number): CipherCost {
  return ciphers.findLast((each) => each.suite === suite && each.fromSize <= size) as CipherCost;
}

/** The bytes, in full records, whose cost equals `handshakeMs`. */
export function breakEvenBytes(handshakeMs: number, fit: Fit): number {
  return Math.round((FULL_RECORD * handshakeMs) / recordMs(fit, FULL_RECORD));
}
