// Shared by all empty queues, of which an idle connection has five. Never written to.
const NONE: never[] = [];

/** First in, first out. Array.shift copies a long array on every call. */
export class Queue<T> {
  #items: (T | undefined)[] = NONE;
  #head = 0;

  get length(): number {
    return this.#items.length - this.#head;
  }

  get first(): T | undefined {
    return this.#items[this.#head];
  }

  push(item: T): void {
    if (this.#items === NONE) {
      this.#items = [item];
    } else {
      this.#items.push(item);
    }
  }

  shift(): T | undefined {
    const item = this.first;
    if (item !== undefined) {
      this.#items[this.#head++] = undefined;
      if (this.#head * 2 >= this.#items.length) {
        this.#items = this.length === 0 ? NONE : this.#items.slice(this.#head);
        this.#head = 0;
      }
    }
    return item;
  }

  replaceFirst(item: T): void {
    this.#items[this.#head] = item;
  }

  get last(): T | undefined {
    return this.#items[this.#items.length - 1];
  }

  replaceLast(item: T): void {
    this.#items[this.#items.length - 1] = item;
  }

  toArray(): T[] {
    return this.#items.slice(this.#head) as T[];
  }

  /** Empties the queue and returns what it held. */
  drain(): T[] {
    const isWhole = this.#head === 0 && this.#items !== NONE;
    const items = (isWhole ? this.#items : this.#items.slice(this.#head)) as T[];
    this.#items = NONE;
    this.#head = 0;
    return items;
  }
}

/** Chunks of bytes, with their total. */
export class ByteQueue {
  readonly #chunks = new Queue<Uint8Array>();
  #size = 0;

  get size(): number {
    return this.#size;
  }

  push(chunk: Uint8Array): void {
    if (chunk.length > 0) {
      this.#chunks.push(chunk);
      this.#size += chunk.length;
    }
  }

  /** Joins it to the last chunk if it follows that in one buffer, so that taking both needs no copy. */
  extend(chunk: Uint8Array): void {
    const last = this.#chunks.last;
    if (last?.buffer === chunk.buffer && last.byteOffset + last.length === chunk.byteOffset) {
      this.#chunks.replaceLast(new Uint8Array(last.buffer, last.byteOffset, last.length + chunk.length));
      this.#size += chunk.length;
    } else {
      this.push(chunk);
    }
  }

  /** Up to `most` bytes of the first chunk, uncopied. */
  takeChunk(most: number): Uint8Array | undefined {
    const first = this.#chunks.first;
    if (first === undefined) {
      return undefined;
    }
    this.#size -= Math.min(first.length, most);
    if (first.length <= most) {
      return this.#chunks.shift();
    }
    this.#chunks.replaceFirst(first.subarray(most));
    return first.subarray(0, most);
  }

  /** Up to `most` bytes, in one piece. */
  take(most: number): Uint8Array | undefined {
    const size = Math.min(most, this.#size);
    if (size <= (this.#chunks.first?.length ?? 0)) {
      return this.takeChunk(size);
    }
    const whole = new Uint8Array(size);
    for (let at = 0; at < size; ) {
      const chunk = this.takeChunk(size - at) as Uint8Array;
      whole.set(chunk, at);
      at += chunk.length;
    }
    return whole;
  }

  clear(): void {
    this.#chunks.drain();
    this.#size = 0;
  }
}
