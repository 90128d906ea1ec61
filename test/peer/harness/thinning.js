// The largest parts of the matrix run as a fixed sample, unless ITLS_FULL_MATRIX is set. Call it while a file
// loads, and not in a test, so that the sample does not depend on which tests run.
let seed = 1;

/** Every nth case, and at least one. Each call starts somewhere else, so that lists of the same cases are covered between them. */
export function thinned(cases, n) {
  seed = (seed * 48_271) % (2 ** 31 - 1);
  const start = seed % Math.min(n, cases.length);
  return process.env.ITLS_FULL_MATRIX ? cases : cases.filter((_, at) => at % n === start);
}
