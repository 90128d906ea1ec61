// The cost of records: the client seals them, and the server opens them.
import type { Endpoint } from "../../endpoint/endpoint.js";
import type { HostAead } from "../../engine/engine.js";
import { ItlsError } from "../../errors.js";
import type { Suite } from "../../options/algorithms.js";
import { type BySide, bySide } from "../sides.js";
import { type Fit, fitBoth, recordMs } from "./fit.js";
import { HANDSHAKES, idFor, type Kit } from "./handshakes.js";
import { Pair, untimed } from "./pair.js";
import type { Delivery } from "./services.js";
import type { Timed } from "./stopwatch.js";
import { type Trial, trialOf } from "./trial.js";

export interface CipherCost {
  readonly suite: Suite;
  readonly delivery: Delivery;
  /** 0 for the module's cipher. Above that, the size from which the host's takes over. */
  readonly fromSize: number;
  /** What a record adds to its data. */
  readonly overheadBytes: number;
  readonly seal: Fit;
  readonly open: Fit;
}

/** The last is a full record: for a datagram, one that fits most paths. */
function sizesFor(delivery: Delivery): number[] {
  return delivery === "stream" ? [16, 64, 256, 1024, 4096, 8192, 16_384] : [16, 64, 256, 512, 768, 1024];
}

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
  readonly trials: readonly (Trial & { size: number; count: number })[];
  readonly #about: Omit<CipherCost, "seal" | "open">;
  readonly #ends: BySide<Endpoint>;

  /** The module's cipher, and the host's if it serves this suite. */
  static of(suite: Suite, delivery: Delivery, kit: Kit, aead: HostAead | undefined): CipherBench[] {
    const own = new CipherBench(suite, delivery, kit);
    const hosted = sizesFor(delivery).filter((size) => aead !== undefined && size >= aead.fromSize);
    return suite.includes("GCM") && hosted.length > 1
      ? [own, new CipherBench(suite, delivery, kit, aead)]
      : [own];
  }

  private constructor(suite: Suite, delivery: Delivery, kit: Kit, aead?: HostAead) {
    const fromSize = aead === undefined ? 0 : Math.max(1, aead.fromSize);
    // On a PSK's connection each write is one record, with no prefix.
    this.#ends = new Pair(HANDSHAKES[idFor("tls-psk", delivery)], kit, suite, aead).open();
    const overheadBytes = transfer(this.#ends, new Uint8Array(16), untimed) - 16;
    this.#about = { suite, delivery, fromSize, overheadBytes };
    this.trials = sizesFor(delivery)
      .filter((size) => size >= fromSize)
      .map((size) => {
        const data = new Uint8Array(size);
        return {
          ...trialOf(`${suite} records`, (timed) => transfer(this.#ends, data, timed)),
          size,
          count: BATCH,
        };
      });
  }

  result(): CipherCost {
    return { ...this.#about, ...fitBoth(this.trials) };
  }

  release(): void {
    this.#ends.client.destroy();
    this.#ends.server.destroy();
  }
}

/** The line that holds for records of this size. */
export function cipherFor(ciphers: readonly CipherCost[], suite: Suite, delivery: Delivery, size: number) {
  return ciphers.findLast(
    (each) => each.suite === suite && each.delivery === delivery && each.fromSize <= size,
  );
}

/** The bytes, in full records, that cost each side as much as its handshake. */
export function breakEvenBytes(
  ciphers: readonly CipherCost[],
  suite: Suite,
  delivery: Delivery,
  ms: BySide,
): BySide {
  const size = sizesFor(delivery).at(-1) as number;
  const { seal, open } = cipherFor(ciphers, suite, delivery, size) as CipherCost;
  return bySide((side) => Math.round((size * ms[side]) / recordMs(side === "client" ? seal : open, size)));
}
