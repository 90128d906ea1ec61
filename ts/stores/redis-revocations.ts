import { randomUUID } from "node:crypto";
import { describe } from "../errors.js";
import { checkRevocation, type Revocation, RevocationSet } from "../keys/revocation.js";
import type { RevocationPage } from "../keys/revocation-source.js";
import { EVEN_IF_FULL, type RedisSession } from "./redis-session.js";

// Revocations are a sorted set, scored in the order that they came. A gateway of release 0.1.0 stops reading at an
// entry with `lastGeneration`, so that member is kept beside the set, as the entry's score in a second one.
// KEYS: the set, its counter, its random id, and the last generations. ARGV: entries, each with its last generation.
const ADD = `${EVEN_IF_FULL}
local uncounted = redis.call("ZRANGEBYSCORE", KEYS[1], "(" .. (redis.call("GET", KEYS[2]) or 0), "+inf", "WITHSCORES")
if #uncounted > 0 then redis.call("SET", KEYS[2], uncounted[#uncounted]) end
for i = 1, #ARGV, 2 do
  local isWider = ARGV[i + 1] ~= "0" and redis.call("ZADD", KEYS[4], "GT", "CH", ARGV[i + 1], ARGV[i]) == 1
  if isWider or not redis.call("ZSCORE", KEYS[1], ARGV[i]) then
    redis.call("ZADD", KEYS[1], redis.call("INCR", KEYS[2]), ARGV[i])
  end
end`;

// ARGV: an id to use if the set has none, the term, the cursor's id and score, and the page's size. The read starts
// again from the first entry if the set has another id, or has lost what the cursor has passed.
const READ = `
if redis.call("EXISTS", KEYS[3]) == 0 then ${EVEN_IF_FULL} redis.call("SET", KEYS[3], ARGV[1]) end
local function has(min, max) return redis.call("ZRANGEBYSCORE", KEYS[1], min, max, "LIMIT", 0, 1)[1] end
local id = redis.call("GET", KEYS[3]) .. "/" .. ARGV[2]
local isKnown = id == ARGV[3] and (ARGV[4] == "0" or has(0, ARGV[4]) and has(ARGV[4], "+inf"))
local score = isKnown and ARGV[4] or "0"
local page = {}
local scored = redis.call("ZRANGEBYSCORE", KEYS[1], "(" .. score, "+inf", "WITHSCORES", "LIMIT", 0, ARGV[5])
for i = 1, #scored, 2 do
  page[#page + 1] = { scored[i], redis.call("ZSCORE", KEYS[4], scored[i]) or "0" }
  score = scored[i + 1]
end
return { id, isKnown and 1 or 0, score, page }`;

type Entry = [json: string, lastGeneration: string];
type ReadReply = [id: string, isKnown: number, score: string, entries: Entry[]];

// A page holds up the commands behind it, so its size follows the speed of the link.
const PAGE = { least: 20, first: 100, most: 1000, targetMs: 300 };

function entryOf({ lastGeneration, ...rest }: Revocation): Entry {
  return [JSON.stringify(rest), lastGeneration === "all" ? "inf" : String(lastGeneration)];
}

function parseEntry([json, last]: Entry): Revocation {
  try {
    return checkRevocation({ ...JSON.parse(json), lastGeneration: last === "inf" ? "all" : Number(last) });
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
    this.#keys = ["", ":count", ":generation", ":last-generations"].map(
      (part) => `${prefix}revocations${part}`,
    );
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
      await this.#run(session, ADD, batch.flatMap(entryOf), () => batch.length);
      for (const revocation of batch) {
        this.#unconfirmed.delete(revocation);
      }
      at += batch.length;
    }
  }

  async read(session: RedisSession, cursor: string | undefined): Promise<RevocationPage> {
    const [lastId = "", lastScore = "0"] = cursor?.split(" ") ?? [];
    const size = this.#pageSize;
    const args = [randomUUID(), session.termId, lastId, lastScore, String(size)];
    const [id, isKnown, score, entries] = await this.#run<ReadReply>(
      session,
      READ,
      args,
      (reply) => reply[3].length,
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
    return { revocations, cursor: `${id} ${score}`, more };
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
      const reply = (await session.send("EVAL", script, "4", ...this.#keys, ...args)) as T;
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
