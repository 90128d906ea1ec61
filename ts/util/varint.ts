// QUIC's variable-length integers (RFC 9000, section 16), up to 2^53.

/** The bytes of each number in turn. */
export function encodeVarints(numbers: readonly number[]): number[] {
  const bytes: number[] = [];
  for (const value of numbers) {
    const logWidth = Number(value >= 2 ** 6) + Number(value >= 2 ** 14) + Number(value >= 2 ** 30);
    let prefix = logWidth << 6;
    for (let place = 2 ** logWidth - 1; place >= 0; place--) {
      bytes.push(prefix | (Math.floor(value / 256 ** place) % 256));
      prefix = 0;
    }
  }
  return bytes;
}

export class VarintReader {
  readonly #bytes: Uint8Array;
  #at: number;

  constructor(bytes: Uint8Array, at: number) {
    this.#bytes = bytes;
    this.#at = at;
  }

  /** How far it has read. */
  get at(): number {
    return this.#at;
  }

  get hasMore(): boolean {
    return this.#at < this.#bytes.length;
  }

  /** Throws a RangeError at the end of the bytes, or for a number that is too large. */
  next(): number {
    const first = this.#bytes[this.#at++] ?? 0;
    let value = first & 0x3f;
    for (let left = 2 ** (first >> 6) - 1; left > 0; left--) {
      value = value * 256 + (this.#bytes[this.#at++] ?? 0);
    }
    if (this.#at > this.#bytes.length || !Number.isSafeInteger(value)) {
      throw new RangeError("a number is cut short or too large");
    }
    return value;
  }
}
