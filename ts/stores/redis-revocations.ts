import { describe } from "../errors.js";
import { checkRevocation, type Revocation, RevocationSet } from "../keys/revocation.js";
import type { RevocationPage } from "../keys/revocation-source.js";
import { EVEN_IF_FULL, type RedisSession } from "./redis-session.js";

// Revocations are a sorted set, scored in the order that they came. KEYS: that set, its counter, its generation.
const ADD = `${EVEN_IF_FULL}
local top = tonumber(redis.call("ZREVRANGE", KEYS[1], 0, 0, "WITHSCORES")[2] or 0)
if tonumber(redis.call("GET", KEYS[2]) or 0) < top then redis.call("SET", KEYS[2], top) end
for _, entry in ipairs(ARGV) do
  if not redis.call("ZSCORE", KEYS[1], entry) then redis.call("ZADD", KEYS[1], redis.call("INCR", KEYS[2]), entry) end
end`;

// ARGV: a generation to use if there is none, the term, the cursor's generation and score, and the page's size. A
// cursor is good while its generation lasts and the entry that it points at is there. Otherwise the read starts again.
const READ = `
if redis.call("EXISTS", KEYS[3]) == 0 then ${EVEN_IF_FULL} redis.call("SET", KEYS[3], ARGV[1]) end
local generation = redis.call("GET", KEYS[3]) .. "/" .. ARGV[2]
local isKnown = generation == ARGV[3] and (ARGV[4] == "0" or redis.call("ZRANGEBYSCORE", KEYS[1], ARGV[4], ARGV[4])[1])
local after = isKnown and ARGV[4] or "0"
local entries = redis.call("ZRANGEBYSCORE", KEYS[1], "(" .. after, "+inf", "LIMIT", 0, ARGV[5])
return { generation, isKnown and 1 or 0, #entries > 0 and redis.call("ZSCORE", KEYS[1], entries[#entries]) or after, entries }`;

// A page holds up the commands behind it, so its size follows the speed of the link.
const PAGE = { least: 20, first: 100, most: 1000, targetMs: 300 };

/** Generation 0 is left out, as it was before there were generations, so that such an entry is not stored twice. */
function entryOf(revocation: Revocation): string {
  return JSON.stringify({ ...revocation, lastGeneration: revocation.lastGeneration || undefined });
}

function parseEntry(entry: string): Revocation {
  try {
    return checkRevocation(JSON.parse(entry));
  } catch (cause) {
    throw new Error(`one of its revocations is damaged, or is from a later release: ${describe(cause)}`);
  }
}

function firstOf<T>(items: Iterable<T>, count: number): T[] {
  const first: T[] = [];
  for (const item of items) {
    if (first.push(item) === count) {
      break;
    }
  }
  return first;
}

/** The revocations in Redis. None is ever removed, and those that the server loses are written back. */
export class RedisRevocations {
  readonly #keys: string[];
  readonly #known = new RevocationSet();
  /** The known ones that the server has not been seen to hold. */
  #unconfirmed = new Set<Revocation>();
  #pageSize = PAGE.first;

  constructor(prefix: string) {
    this.#keys = ["", ":count", ":generation"].map((part) => `${prefix}revocations${part}`);
  }

  /** Returns what to pass to `write`. If that fails or never happens, a later `read` writes them. */
  remember(revocations: readonly Revocation[]): Revocation[] {
    const known = revocations.map((revocation) => this.#known.intern(revocation));
    for (const revocation of known) {
      this.#unconfirmed.add(revocation);
    }
    return known;
  }

  async write(session: RedisSession, revocations: readonly Revocation[]): Promise<void> {
    for (let at = 0; at < revocations.length; ) {
      const batch = revocations.slice(at, at + this.#pageSize);
      await this.#run(session, ADD, batch.map(entryOf), () => batch.length);
      for (const revocation of batch) {
        this.#unconfirmed.delete(revocation);
      }
      at += batch.length;
    }
  }

  async read(session: RedisSession, cursor: string | undefined): Promise<RevocationPage> {
    const [lastGeneration = "", lastScore = "0"] = cursor?.split(" ") ?? [];
    const size = this.#pageSize;
    const args = [crypto.randomUUID(), session.termId, lastGeneration, lastScore, String(size)];
    type Reply = [generation: string, isKnown: number, score: string, entries: string[]];
    const [generation, isKnown, score, entries] = await this.#run<Reply>(
      session,
      READ,
      args,
      (r) => r[3].length,
    );
    if (!isKnown) {
      this.#unconfirmed = new Set(this.#known.all());
      // A flush takes the record of the term too, and all stores must agree on the next.
      await session.agreeOnTerm();
    }
    const revocations = entries.map((entry) => this.#known.intern(parseEntry(entry)));
    for (const revocation of revocations) {
      this.#unconfirmed.delete(revocation);
    }
    // What is written back comes with the next page.
    const more = entries.length === size || this.#unconfirmed.size > 0;
    if (entries.length === 0 && isKnown) {
      await this.write(session, firstOf(this.#unconfirmed, size));
    }
    return { revocations, cursor: `${generation} ${score}`, more };
  }

  /** `countIn` says how many entries crossed the link. */
  async #run<T>(
    session: RedisSession,
    script: string,
    args: string[],
    countIn: (reply: T) => number,
  ): Promise<T> {
    const startedAt = performance.now();
    try {
      const reply = (await session.send("EVAL", script, "3", ...this.#keys, ...args)) as T;
      if (countIn(reply) >= this.#pageSize) {
        this.#resize(Math.min(2, PAGE.targetMs / (performance.now() - startedAt)));
      }
      return reply;
    } catch (error) {
      this.#resize(1 / 4);
      throw error;
    }
  }

  #resize(factor: number): void {
    this.#pageSize = Math.max(PAGE.least, Math.min(PAGE.most, Math.floor(this.#pageSize * factor)));
  }
}
