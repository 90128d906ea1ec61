import { type Bytes, NO_BYTES } from "../util/bytes.js";

/** Reads the members of a C struct in the module's memory, in order, each at its natural alignment. */
export class StructReader {
  readonly #memory: Bytes;
  #at: number;

  constructor(memory: Bytes, pointer: number) {
    this.#memory = memory;
    this.#at = pointer >>> 0;
  }

  byte(): number {
    return this.#memory[this.#at++] as number;
  }

  flag(): boolean {
    return this.byte() !== 0;
  }

  /** A uint32_t, a size_t or a pointer. */
  word(): number {
    this.#at += -this.#at & 3;
    return (this.byte() | (this.byte() << 8) | (this.byte() << 16) | (this.byte() << 24)) >>> 0;
  }

  /** An enum, by the names of its values. */
  choice<T>(names: readonly T[]): T {
    return names[this.word()] as T;
  }

  /** An itls_bytes, as a view of the module's memory. */
  bytes(): Bytes {
    const start = this.word();
    const size = this.word();
    return size === 0 ? NO_BYTES : this.#memory.subarray(start, start + size);
  }
}
