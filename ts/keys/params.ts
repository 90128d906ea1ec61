import type { Engine } from "../engine/engine.js";
import { CoreAuthority } from "../engine/keys.js";
import { ItlsError } from "../errors.js";
import { type Bytes, fromBase64Url, fromUtf8, toBase64Url, viewOf } from "../util/bytes.js";

/** An authority's public parameters: `authority.params` (base64url), or the same as bytes. */
export type AuthorityParams = string | Uint8Array;

export interface PublicAuthority {
  readonly core: CoreAuthority;
  readonly params: string;
  readonly domain: string;
  readonly epochSeconds: number;
  readonly hash: Bytes;
}

const MAX_PARAMS_SIZE = 405;
const MAX_REMEMBERED = 1024;

// Loading costs two pairings, and a client names the same authorities on every connection.
const remembered = /* @__PURE__ */ new Map<string, PublicAuthority>();

export function describeAuthority(core: CoreAuthority): PublicAuthority {
  const authority = {
    core,
    params: toBase64Url(core.bytes("params")),
    domain: fromUtf8(core.bytes("domain")) as string,
    epochSeconds: core.epochSeconds(),
    hash: core.bytes("hash"),
  };
  if (remembered.size >= MAX_REMEMBERED) {
    remembered.delete(remembered.keys().next().value as string);
  }
  remembered.set(authority.params, authority);
  return authority;
}

export function loadAuthority(engine: Engine, params: unknown): PublicAuthority {
  const bytes = viewOf(params) ?? fromBase64Url(typeof params === "string" ? params.trim() : undefined);
  if (bytes === undefined || bytes.length > MAX_PARAMS_SIZE) {
    throw new ItlsError(
      "invalid-authority",
      "An authority is named by its parameters: pass authority.params.",
    );
  }
  return remembered.get(toBase64Url(bytes)) ?? describeAuthority(CoreAuthority.load(engine, bytes));
}

export function epochAt({ epochSeconds }: PublicAuthority, timeMs: number): number {
  return epochSeconds === 0 ? 0 : Math.floor(timeMs / 1000 / epochSeconds);
}
