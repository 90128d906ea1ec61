import { type Bytes, NO_BYTES } from "../util/bytes.js";

/** Reads the members of a C struct in the module's memory, in order, each at its natural alignment. */
export class StructReader {
  readonly #memory: Bytes;
  readonly #words: DataView;
  #at: number;

  /** `words` is a second view of the same memory. */
  constructor(memory: Bytes, words: DataView, pointer: number) {
    this.#words = words;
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
    const at = this.#at + (-this.#at & 3);
    this.#at = at + 4;
    return this.#words.getUint32(at, true);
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
