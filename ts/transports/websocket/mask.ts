// The masking of RFC 6455, section 5.3, four bytes at a time. The build gives it to the bundled `ws` in place of the
// optional addon `bufferutil`, without which `ws` masks byte by byte, at twice the cost of the encryption.

// Below this, making the view of words costs more than it saves.
const FEWEST_BYTES_FOR_WORDS = 256;
const keyWord = new Int32Array(1);
const keyBytes = new Uint8Array(keyWord.buffer);

function xorBytes(bytes: Uint8Array, key: Uint8Array, start: number, end: number): void {
  for (let at = start; at < end; at++) {
    (bytes[at] as number) ^= key[at & 3] as number;
  }
}

function xorWords(words: Int32Array, word: number): void {
  for (let at = 0; at < words.length; at++) {
    (words[at] as number) ^= word;
  }
}

export function unmask(bytes: Uint8Array, key: Uint8Array): void {
  if (bytes.length < FEWEST_BYTES_FOR_WORDS) {
    xorBytes(bytes, key, 0, bytes.length);
    return;
  }
  // A view of words must start at a multiple of four, so the key is turned to begin there.
  const start = -bytes.byteOffset & 3;
  const words = new Int32Array(bytes.buffer, bytes.byteOffset + start, (bytes.length - start) >>> 2);
  for (let at = 0; at < 4; at++) {
    keyBytes[at] = key[(start + at) & 3] as number;
  }
  xorBytes(bytes, key, 0, start);
  xorWords(words, keyWord[0] as number);
  xorBytes(bytes, key, start + words.byteLength, bytes.length);
}

/** `length` is that of `source`, in every call that `ws` makes. */
export function mask(
  source: Uint8Array,
  key: Uint8Array,
  output: Uint8Array,
  offset: number,
  length: number,
): void {
  output.set(source, offset);
  unmask(output.subarray(offset, offset + length), key);
}
