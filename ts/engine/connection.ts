import { type Bytes, NO_BYTES, pieceOf } from "../util/bytes.js";
import {
  BYTES_OPTIONS,
  type BytesOption,
  type Exports,
  FACTS,
  type Fact,
  MESSAGE_KINDS,
  type MessageKind,
  NUMBER_OPTIONS,
  type NumberOption,
  ROLES,
  ROUTE_KINDS,
  type Role,
} from "./abi.js";
import type { Engine, Host } from "./engine.js";
import { Handle } from "./handle.js";
import type { CoreKeyring } from "./keys.js";
import type { StructReader } from "./struct.js";

export interface CoreOptions {
  readonly numbers: { readonly [name in NumberOption]?: number | boolean | undefined };
  readonly bytes: { readonly [name in BytesOption]?: Uint8Array | undefined };
}

/** A copy of itls_info. */
export type CoreInfo = {
  readonly [fact in Fact]: fact extends "post-quantum"
    ? boolean
    : (typeof FACTS)[fact] extends 2
      ? Bytes
      : number;
};

/** The name of a fault in itls/faults.h, or undefined for none. */
export type Outcome = string | undefined;

// Whole records, so that writing a message in pieces does not make short ones.
const PIECE_SIZE = 6 * 16384;
const ROUTE_SIZE = 12;

/** Where each member of itls_info starts, in bytes, and where the struct ends. */
const INFO_LAYOUT = /* @__PURE__ */ Object.entries(FACTS).reduce(
  ({ offsets, size }, [fact, words]) => ({ offsets: offsets.set(fact, size), size: size + 4 * words }),
  { offsets: new Map<string, number>(), size: 0 },
);

export function inspectDatagram(
  engine: Engine,
  datagram: Uint8Array,
  idSize: number,
): { kind: (typeof ROUTE_KINDS)[number]; bytes: Bytes } | undefined {
  return engine.call((c) => {
    const out = engine.reserve(ROUTE_SIZE);
    if (c.itls_inspect_datagram(out, ...engine.pass(datagram), idSize) !== 0) {
      return undefined;
    }
    const route = engine.struct(out);
    return { kind: route.choice(ROUTE_KINDS), bytes: route.bytes().slice() };
  });
}

/** As the port's list of flat_option: for each its number, and then a pointer and a size, or 0 and its value. */
function passOptions(engine: Engine, all: readonly Partial<CoreOptions>[]): [number, number] {
  const words: number[] = [];
  for (const { numbers = {}, bytes = {} } of all) {
    for (const name of Object.keys(numbers) as NumberOption[]) {
      if (numbers[name] !== undefined) {
        words.push(NUMBER_OPTIONS.indexOf(name), 0, Number(numbers[name]));
      }
    }
    for (const name of Object.keys(bytes) as BytesOption[]) {
      if (bytes[name] !== undefined) {
        words.push(NUMBER_OPTIONS.length + BYTES_OPTIONS.indexOf(name), ...engine.pass(bytes[name]));
      }
    }
  }
  return [engine.passWords(words), words.length / 3];
}

const free = (c: Exports, connection: number): unknown => c.itls_connection_free(connection);

/** The module's connection. Its events go to the host during the call that causes them. */
export class CoreConnection extends Handle {
  readonly #host: Host;
  readonly #now: () => number;

  /** Of the `options`, a later one overrides an earlier. */
  constructor(
    engine: Engine,
    role: Role,
    keyring: CoreKeyring | undefined,
    options: readonly Partial<CoreOptions>[],
    host: Host,
    now: () => number,
  ) {
    const pointer = engine.call((c) =>
      engine.create((out) =>
        c.itls_connection_new(
          out,
          ROLES.indexOf(role),
          keyring?.pointer ?? 0,
          ...passOptions(engine, options),
        ),
      ),
    );
    super(engine, pointer, free);
    this.#host = host;
    this.#now = now;
  }

  #run(action: (exports: Exports, pointer: number) => number): Outcome {
    const seconds = this.#now() / 1000;
    const fault = this.engine.call((c) => {
      c.itls_set_time(this.pointer, seconds);
      return action(c, this.pointer);
    }, this.#host);
    return fault === 0 ? undefined : this.engine.faultName(fault);
  }

  start(earlySize: number | undefined): Outcome {
    return this.#run((c, pointer) =>
      earlySize === undefined ? c.itls_start(pointer) : c.itls_start_early(pointer, earlySize),
    );
  }

  workAhead(): Outcome {
    return this.#run((c, pointer) => c.itls_work_ahead(pointer));
  }

  /** Reads from `start`. It may take less than it is given: one piece, or up to a pause. */
  receive(bytes: Uint8Array, start = 0): { fault: Outcome; taken: number } {
    let taken = 0;
    const fault = this.#run((c, pointer) => {
      const out = this.engine.reserve(4);
      const result = c.itls_receive(pointer, ...this.engine.pass(pieceOf(bytes, start, PIECE_SIZE)), out);
      taken = this.engine.word(out);
      return result;
    });
    return { fault, taken };
  }

  answer(refusal: Outcome, bytes: Uint8Array = NO_BYTES): Outcome {
    const fault = this.engine.faultNumber(refusal ?? "OK");
    return this.#run((c, pointer) => c.itls_proceed(pointer, fault, ...this.engine.pass(bytes)));
  }

  /** `kind` is undefined on a byte stream. */
  write(kind: MessageKind | undefined, bytes: Uint8Array): Outcome {
    let at = 0;
    let outcome: Outcome;
    do {
      const piece = pieceOf(bytes, at, PIECE_SIZE);
      const begins = at === 0 && kind !== undefined;
      outcome = this.#run(
        (c, pointer) =>
          (begins && c.itls_begin_message(pointer, MESSAGE_KINDS.indexOf(kind), bytes.length)) ||
          c.itls_write(pointer, ...this.engine.pass(piece)),
      );
      at += piece.length;
    } while (outcome === undefined && at < bytes.length);
    return outcome;
  }

  updateKeys(askPeer: boolean): Outcome {
    return this.#run((c, pointer) => c.itls_update_keys(pointer, Number(askPeer)));
  }

  advance(steadyMs: number): Outcome {
    return this.#run((c, pointer) => c.itls_advance(pointer, steadyMs));
  }

  setSource(address: Uint8Array): Outcome {
    return this.#run((c, pointer) => c.itls_set_source(pointer, ...this.engine.pass(address)));
  }

  setCloseMessage(control: Uint8Array): Outcome {
    return this.#run((c, pointer) => c.itls_set_close_message(pointer, ...this.engine.pass(control)));
  }

  close(): Outcome {
    return this.#run((c, pointer) => c.itls_close(pointer));
  }

  abort(fault: string): Outcome {
    return this.#run((c, pointer) => c.itls_abort(pointer, this.engine.faultNumber(fault)));
  }

  export(label: Uint8Array, context: Uint8Array, size: number): Bytes {
    const { engine } = this;
    return engine.call((c) => {
      const out = engine.reserve(size);
      engine.check(c.itls_export(this.pointer, ...engine.pass(label), ...engine.pass(context), out, size));
      return engine.view(out, size).slice();
    });
  }

  #readInfo(c: Exports, from: Fact): StructReader {
    const info = this.engine.reserve(INFO_LAYOUT.size);
    c.itls_get_info(this.pointer, info);
    return this.engine.struct(info + (INFO_LAYOUT.offsets.get(from) as number));
  }

  number(fact: Fact): number {
    return this.engine.call((c) => this.#readInfo(c, fact).word());
  }

  info(): CoreInfo {
    return this.engine.call((c) => {
      const struct = this.#readInfo(c, "mode");
      const info: Record<string, unknown> = {};
      for (const fact of INFO_LAYOUT.offsets.keys()) {
        const isBytes = FACTS[fact as Fact] === 2;
        info[fact] = isBytes
          ? struct.bytes().slice()
          : fact === "post-quantum"
            ? struct.flag()
            : struct.word();
      }
      return info as CoreInfo;
    });
  }
}
