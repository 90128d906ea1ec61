// The cost of one-pass messages: the client seals them, and the server opens them.

import { MAX_SAMPLE_SIZE } from "../../engine/onepass.js";
import { ItlsError } from "../../errors.js";
import { createOpener, createSealer, type OpenerOptions, type SealerOptions } from "../../onepass/index.js";
import type { Store } from "../../options/store.js";
import { LAB_KEYS } from "../keys.js";
import { type BySide, bySide } from "../sides.js";
import { sum } from "../statistics.js";
import { fitBoth, recordMs } from "./fit.js";
import type { Kit } from "./handshakes.js";
import type { OnePass, OnePassCost } from "./one-pass.js";
import { untimed } from "./pair.js";
import { type Timed, tidy, typical } from "./stopwatch.js";
import { type Trial, trialOf } from "./trial.js";

const SMALL = 4;
/** Whole segments, with as many headers as a long stream has. */
const LONG_BATCH = 64;
/** Two segments, and so the header's first repeat. */
const SHORT_STREAM = 8;

/** Forgets what is added: nothing is replayed here, and a store's time is not counted. */
function forgetfulStore(): Store {
  const entries = new Map<string, Uint8Array>();
  const peek = async (key: string) => entries.get(key);
  return { put: async (key, value) => void entries.set(key, value), peek, take: peek, add: async () => true };
}

/** A sealer and an opener that have not yet met. */
async function newChannel(kind: OnePass, kit: Kit) {
  const { client, gateway } = kind.options(kit);
  const common = { now: () => LAB_KEYS.timeMs, onWarning: () => {} };
  const sealer = createSealer({ ...(client as object as SealerOptions), ...common });
  const opener = createOpener({
    ...(gateway as object as OpenerOptions),
    ...common,
    store: forgetfulStore(),
  });
  await opener.acceptEarlierMessages();
  const [writer, reader] = [sealer.writer(), opener.reader()];
  return {
    /** Returns the bytes sent. With `ends`, the messages are a stream of their own. */
    async transfer(timed: Timed, size: number, count: number, ends = false): Promise<number> {
      const messages = Array<Uint8Array>(count).fill(new Uint8Array(size));
      const packets = timed("client", () =>
        kind.isSegmented
          ? [...messages.flatMap((data) => writer.write(data)), ...(ends ? writer.end() : [])]
          : messages.map((data) => sealer.seal(data)),
      );
      let opened = 0;
      await timed("server", async () => {
        for (const packet of packets) {
          const samples = kind.isSegmented
            ? (await reader.read(packet, ""))?.samples
            : [await opener.open(packet)];
          opened += samples?.length ?? 0;
        }
      });
      if (opened !== count) {
        throw new ItlsError("internal", "A one-pass message that was being timed did not open.");
      }
      return sum(packets.map(({ length }) => length));
    },
    async close(): Promise<void> {
      writer.end();
      sealer.close();
      await opener.close();
    },
  };
}

type Channel = Awaited<ReturnType<typeof newChannel>>;

export class OnePassBench {
  readonly trials: readonly Trial[];
  readonly #kind: OnePass;
  readonly #channels: readonly Channel[];
  readonly #bySize: readonly (Trial & { size: number; count: number })[];
  readonly #first: Trial;
  readonly #later: Trial;
  readonly #shortCount: number;
  readonly #bytes = { overhead: 0, short: 0 };

  static async open(kind: OnePass, kit: Kit): Promise<OnePassBench> {
    const [long, short] = [await newChannel(kind, kit), await newChannel(kind, kit)];
    const bench = new OnePassBench(kind, kit, long, short);
    const count = kind.isSegmented ? LONG_BATCH : 1;
    await long.transfer(untimed, SMALL, count);
    bench.#bytes.overhead = (await long.transfer(untimed, SMALL, count)) / count - SMALL;
    bench.#bytes.short = await short.transfer(untimed, SMALL, bench.#shortCount, true);
    return bench;
  }

  private constructor(kind: OnePass, kit: Kit, long: Channel, short: Channel) {
    const { title, isSegmented } = kind;
    const [sizes, count] = isSegmented
      ? [[SMALL, 64, MAX_SAMPLE_SIZE], LONG_BATCH]
      : [[SMALL, 1024, 16_384], 1];
    this.#kind = kind;
    this.#channels = [long, short];
    this.#shortCount = isSegmented ? SHORT_STREAM : 1;
    this.#bySize = sizes.map((size) => ({
      ...trialOf(title, (timed) => long.transfer(timed, size, count)),
      size,
      count,
    }));
    this.#later = trialOf(title, (timed) => short.transfer(timed, SMALL, this.#shortCount, true));
    this.#first = trialOf(title, async (timed) => {
      const fresh = await newChannel(kind, kit);
      await fresh.transfer(timed, SMALL, this.#shortCount, true);
      await fresh.close();
    });
    this.trials = [...this.#bySize, this.#later, this.#first];
  }

  result(): OnePassCost {
    const { id, title, isSegmented } = this.#kind;
    const { seal, open } = fitBoth(this.#bySize);
    const [first, later] = [this.#first, this.#later].map(({ samples }) => typical(samples)) as [
      BySide,
      BySide,
    ];
    const above = (a: number, b: number): number => tidy(Math.max(0, a - b));
    const samplesMs = bySide((side) => SHORT_STREAM * recordMs(side === "client" ? seal : open, SMALL));
    const { overhead, short } = this.#bytes;
    return {
      id,
      title,
      pairingMs: bySide((side) => above(first[side], later[side])),
      streamMs: bySide((side) => (isSegmented ? above(later[side], samplesMs[side]) : 0)),
      streamBytes: Math.round(short - this.#shortCount * (SMALL + overhead)),
      overheadBytes: tidy(overhead),
      seal,
      open,
    };
  }

  async release(): Promise<void> {
    await Promise.all(this.#channels.map((channel) => channel.close()));
  }
}
