// Node's own modules, for code that also runs in browsers and so cannot import them.

interface MaybeNode {
  process?: { getBuiltinModule?(name: string): unknown };
}

/** Undefined in a browser. */
export function nodeModule<Module>(name: `node:${string}`): Module | undefined {
  return (globalThis as MaybeNode).process?.getBuiltinModule?.(name) as Module | undefined;
}

const HOMES = {
  TextEncoder: "node:util",
  TextDecoder: "node:util",
  ReadableStream: "node:stream/web",
  WritableStream: "node:stream/web",
  MessageChannel: "node:worker_threads",
  setImmediate: "node:timers",
} as const;

/** A global that jsdom, as Jest runs it, hides. */
export function webGlobal<Name extends keyof typeof HOMES>(name: Name): (typeof globalThis)[Name] {
  return globalThis[name] ?? nodeModule<typeof globalThis>(HOMES[name])?.[name];
}

/** jsdom hides this too. */
export function subtleCrypto(): typeof crypto.subtle {
  return crypto.subtle ?? nodeModule<typeof crypto>("node:crypto")?.subtle;
}
