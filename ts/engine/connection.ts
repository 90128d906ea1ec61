import { type Bytes, NO_BYTES } from "../util/bytes.js";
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
  type Role,
} from "./abi.js";
import type { Engine, Host } from "./engine.js";
import { Handle } from "./handle.js";
import type { CoreKeyring } from "./keys.js";

export interface CoreOptions {
  readonly numbers: { readonly [name in NumberOption]?: number | boolean | undefined };
  readonly bytes: { readonly [name in BytesOption]?: Uint8Array | undefined };
}

/** The name of a fault in itls/faults.h, or undefined for none. */
export type Outcome = string | undefined;

// Whole records, so that writing a message in pieces does not make short ones.
const PIECE_SIZE = 6 * 16384;

export function inspectDatagram(
  engine: Engine,
  datagram: Uint8Array,
  idSize: number,
): { route: number; bytes: Bytes } | undefined {
  let found: { route: number; bytes: Bytes } | undefined;
  engine.call((c) => c.itls_inspect_datagram(...engine.pass(datagram), idSize), {
    onEvent(_event, route, _b, bytes) {
      found = { route, bytes: bytes.slice() };
    },
  });
  return found;
}

const free = (c: Exports, connection: number): unknown => c.itls_free(connection);

/** The module's connection. Its events go to the host during the call that causes them. */
export class CoreConnection extends Handle {
  readonly #host: Host;
  readonly #now: () => number;

  constructor(engine: Engine, role: Role, keyring: CoreKeyring | undefined, host: Host, now: () => number) {
    const pointer = engine.call((c) =>
      engine.allocated(c.itls_new(ROLES.indexOf(role), keyring?.pointer ?? 0)),
    );
    super(engine, pointer, free);
    this.#host = host;
    this.#now = now;
  }

  configure({ numbers = {}, bytes = {} }: Partial<CoreOptions>): void {
    const { engine, pointer } = this;
    engine.call((c) => {
      NUMBER_OPTIONS.forEach((name, option) => {
        if (numbers[name] !== undefined) {
          engine.check(c.itls_set_number(pointer, option, Number(numbers[name])));
        }
      });
      BYTES_OPTIONS.forEach((name, option) => {
        if (bytes[name] !== undefined) {
          engine.check(c.itls_set_bytes(pointer, option, ...engine.pass(bytes[name])));
        }
      });
    });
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
    return this.#run((c, pointer) => c.itls_start(pointer, Number(earlySize !== undefined), earlySize ?? 0));
  }

  workAhead(): Outcome {
    return this.#run((c, pointer) => c.itls_work_ahead(pointer));
  }

  /** May take less than it is given: one piece, or up to a pause. */
  receive(bytes: Uint8Array): { fault: Outcome; taken: number } {
    let taken = 0;
    const fault = this.#run((c, pointer) => {
      const out = this.engine.reserve(4);
      const result = c.itls_receive(pointer, ...this.engine.pass(bytes.subarray(0, PIECE_SIZE)), out);
      taken = this.engine.word(out);
      return result;
    });
    return { fault, taken };
  }

  answer(refusal: Outcome, bytes: Uint8Array = NO_BYTES): Outcome {
    const fault = this.engine.faultNumber(refusal ?? "OK");
    return this.#run((c, pointer) => c.itls_answer(pointer, fault, ...this.engine.pass(bytes)));
  }

  /** `kind` is undefined on a byte stream. */
  write(kind: MessageKind | undefined, bytes: Uint8Array): Outcome {
    let at = 0;
    let outcome: Outcome;
    do {
      const piece = bytes.subarray(at, at + PIECE_SIZE);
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

  setFarewell(control: Uint8Array): Outcome {
    return this.#run((c, pointer) => c.itls_set_farewell(pointer, ...this.engine.pass(control)));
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

  number(fact: Fact): number {
    return this.engine.call((c) => c.itls_number(this.pointer, FACTS.indexOf(fact)));
  }

  bytes(fact: Fact): Bytes {
    return this.engine.call((c) =>
      this.engine.fetch((size) => c.itls_bytes(this.pointer, FACTS.indexOf(fact), size)),
    );
  }
}
