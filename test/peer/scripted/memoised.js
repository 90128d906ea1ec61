/** A public-key operation takes milliseconds here, and the tests repeat a few of them thousands of times. */
export function memoised(keyOf, compute) {
  const known = new Map();
  return (...args) => {
    const key = keyOf(...args);
    if (!known.has(key)) {
      known.set(key, compute(...args));
    }
    return known.get(key);
  };
}
