// The `authorize` hook of a gateway or an opener.
import type { ConnectionSettings } from "./connection.js";

/** Anything but `undefined`. A promise is left out, or `Promise<void>` would pass for an object. */
type Defined = true | string | number | bigint | symbol | (object & { readonly then?: never });

/** A truthy result admits, and becomes the context. `undefined` is no verdict, so a forgotten case does not compile. */
export type Verdict<Context> = (Context & Defined) | false | null;

// The first member adds nothing, but without it TypeScript 5.4 takes an async hook's promise for the context.
export type AuthorizeHook<Args extends unknown[], Context> =
  | ((...args: Args) => PromiseLike<Verdict<Context>>)
  | ((...args: Args) => Verdict<Context> | PromiseLike<Verdict<Context>>);

/** Resolves to undefined if the peer is refused, and rejects with whatever the hook throws. */
export type Authorizer<Args extends unknown[], Context> = (
  ...args: Args
) => Promise<{ readonly context: Context } | undefined>;

const RETURNED_NOTHING =
  "authorize returned nothing, so the peer was refused. Return true or a context to admit a peer, and false to " +
  "refuse one, as in devices.get(peer.name) ?? false.";

/** Without a hook, every peer that gets this far is admitted, with no context. */
export function authorizer<Args extends unknown[], Context>(
  hook: AuthorizeHook<Args, Context> | undefined,
  warn: ConnectionSettings["warn"],
): Authorizer<Args, Context> {
  let hasWarned = false;
  return async (...args) => {
    if (hook === undefined) {
      return { context: undefined as Context };
    }
    const verdict = await hook(...args);
    if (verdict === undefined && !hasWarned) {
      hasWarned = true;
      warn("authorize-undefined", RETURNED_NOTHING);
    }
    return verdict ? { context: verdict as Context } : undefined;
  };
}
