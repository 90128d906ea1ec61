// Every run tries the same cases. ITLS_PROPERTY_SEED picks others, and ITLS_PROPERTY_SCALE multiplies their number.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { ItlsError } from "../../ts/errors.js";

const SEED = Number(process.env.ITLS_PROPERTY_SEED ?? 1);
const SCALE = Number(process.env.ITLS_PROPERTY_SCALE ?? 1);

/** A test that `check` throws for none of `runs` draws from `arbitraries`. */
export function property(title, runs, arbitraries, check) {
  const holds = fc.asyncProperty(...arbitraries, async (...values) => void (await check(...values)));
  test(title, { timeout: 120_000 * SCALE }, () => fc.assert(holds, { seed: SEED, numRuns: runs * SCALE }));
}

/** Resolves to { value } or { error }, and fails the test for any error but an ItlsError with one of `codes`. */
export async function attempt(action, ...codes) {
  try {
    return { value: await action() };
  } catch (error) {
    if (!(error instanceof ItlsError)) throw error;
    expect(codes, error.message).toContain(error.code);
    return { error };
  }
}

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "itls-property-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

export const bytes = (maxLength, minLength = 0) => fc.uint8Array({ minLength, maxLength, size: "max" });
export const unicode = (maxLength, minLength = 0) =>
  fc.string({ unit: fc.oneof(...["grapheme-ascii", "binary"].map(oneUnit)), minLength, maxLength });

function oneUnit(unit) {
  return fc.string({ unit, minLength: 1, maxLength: 1 });
}

/** Valid, in NFC, and rich in what other formats take for syntax. */
export const names = fc
  .oneof(unicode(20, 1), fc.string({ unit: fc.constantFrom(...'a2@:%/+#$"\\,;.{} é'), minLength: 1 }))
  .map((name) => name.normalize("NFC"))
  .filter((name) => !/\p{Cc}/u.test(name));

export const cuts = fc.array(fc.nat(), { maxLength: 12 });

/** Some pieces may be empty. */
export function splitAt(whole, places) {
  const ends = [...places.map((place) => place % (whole.length + 1)).sort((a, b) => a - b), whole.length];
  return ends.map((end, i) => whole.subarray(ends[i - 1] ?? 0, end));
}

/** Each edit puts a few bytes in place of a few. */
export const edits = fc.array(fc.record({ at: fc.nat(), removed: fc.nat(3), added: bytes(3) }), {
  minLength: 1,
  maxLength: 3,
});

export function edited(original, changes) {
  return changes.reduce((whole, { at, removed, added }) => {
    const start = at % (whole.length + 1);
    return Buffer.concat([whole.subarray(0, start), added, whole.subarray(start + removed)]);
  }, Buffer.from(original));
}

// The last two make String() throw.
const AWKWARD = [
  undefined,
  null,
  -1,
  0.5,
  2 ** 32,
  1e308,
  "",
  [],
  [null],
  { toString: 0 },
  [{ toString: 0 }],
];

/** Puts any JSON, or nothing, in place of one member at any depth. */
export const replacements = fc.record({
  at: fc.nat(),
  value: fc.oneof(fc.constantFrom(...AWKWARD), fc.jsonValue({ maxDepth: 2 })),
});

function placesIn(parent) {
  if (typeof parent !== "object" || parent === null) return [];
  return Object.keys(parent).flatMap((key) => [[parent, key], ...placesIn(parent[key])]);
}

export function replaced(text, { at, value }) {
  const json = JSON.parse(text);
  const places = placesIn(json);
  const [parent, key] = places[at % places.length];
  parent[key] = value;
  return JSON.stringify(json);
}

/** A file's bytes, damaged as bytes or as JSON. */
export function damagedFiles(text) {
  return fc.oneof(
    edits.map((changes) => edited(text, changes)),
    { weight: 3, arbitrary: replacements.map((change) => Buffer.from(replaced(text, change))) },
  );
}
