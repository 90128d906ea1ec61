import { ItlsError } from "../errors.js";
import { handled, ignore } from "../util/async.js";
import { within } from "../util/timer.js";

/** The part of the `redis` package's client that is used, so that these types need no such package. */
interface Client {
  connect(): Promise<unknown>;
  sendCommand(args: string[]): Promise<unknown>;
  on(event: "error", listener: () => void): unknown;
  unref(): void;
  destroy(): void;
  readonly isOpen: boolean;
}

const CONNECT_PATIENCE_MS = 5000;
const COMMAND_PATIENCE_MS = 1500;

/**
 * Begins a script that must work when Redis is full. Redis lets a script that has begun to write run to its end, and
 * it never refuses a removal. This one removes nothing. The flag `allow-oom` says the same, but only from Redis 7.
 */
export const EVEN_IF_FULL = `redis.call("ZREM", KEYS[1], "")`;

// A server that was a replica for a while keeps its run_id, but may have got back entries that had been taken. Its
// promotion gives it a new master_replid and a master_replid2. Its first replica changes only the first of these.
// KEYS: the revocations, and the term. ARGV: master_replid, and whether there is a master_replid2.
const AGREE_ON_TERM = `${EVEN_IF_FULL}
local replid, term = string.match(redis.call("GET", KEYS[2]) or ARGV[1] .. " ", "(%S*) (%S*)")
if replid ~= ARGV[1] and ARGV[2] == "true" then term = "-" .. ARGV[1] end
redis.call("SET", KEYS[2], ARGV[1] .. " " .. term)
return term`;

async function newClient(options: { socket?: object }): Promise<Client> {
  const redis = await import("redis").catch((cause) => {
    throw new ItlsError("unsupported", "RedisStore needs the redis package: npm install redis", { cause });
  });
  // A command must never be carried over to another connection, which may lead to another server. The client would
  // do so when it reconnects, and when a managed server tells it to move.
  return redis.createClient({
    ...options,
    socket: { ...options.socket, reconnectStrategy: false },
    disableOfflineQueue: true,
    disableClientInfo: true,
    maintNotifications: "disabled",
  }) as unknown as Client;
}

function closeClient(client: Client): void {
  if (client.isOpen) {
    client.destroy();
  }
}

function fieldOf(info: unknown, name: string): string | undefined {
  return new RegExp(`^${name}:(\\S*)`, "m").exec(String(info))?.[1];
}

function checkIsPrimary(info: unknown): void {
  if ((fieldOf(info, "role") ?? "master") !== "master") {
    throw new Error("it is a replica. The URL must lead to the primary");
  }
}

/** What a session knows of its server from the INFO at its start. */
interface Server {
  readonly runId: string;
  /** Empty if the server does not tell of its replication. */
  readonly replid: string;
  readonly wasPromoted: boolean;
}

async function inspect(client: Client): Promise<Server> {
  await client.connect();
  const info = await client.sendCommand(["INFO"]);
  const runId = fieldOf(info, "run_id");
  if (runId === undefined) {
    throw new Error("INFO gives no run_id, so a restart could not be seen");
  }
  if (Number(fieldOf(info, "maxmemory")) > 0 && fieldOf(info, "maxmemory_policy") !== "noeviction") {
    throw new Error("it may evict revocations and replay records. Set maxmemory-policy to noeviction");
  }
  checkIsPrimary(info);
  const wasPromoted = /[^0]/.test(fieldOf(info, "master_replid2") ?? "");
  return { runId, replid: fieldOf(info, "master_replid") ?? "", wasPromoted };
}

/** One connection to one Redis server, during one term as the primary. It is never reopened. */
export class RedisSession {
  /** Differs after a restart or a failover, either of which may bring back what had been taken. */
  termId = "";
  readonly #client: Client;
  readonly #server: Server;
  readonly #prefix: string;
  #nextCheck: Promise<void> | undefined;

  private constructor(client: Client, server: Server, prefix: string) {
    this.#client = client;
    this.#server = server;
    this.#prefix = prefix;
  }

  static async open(options: object, prefix: string): Promise<RedisSession> {
    const client = await newClient(options);
    client.on("error", ignore);
    client.unref();
    try {
      const session = new RedisSession(client, await within(CONNECT_PATIENCE_MS, inspect(client)), prefix);
      await session.agreeOnTerm();
      return session;
    } catch (error) {
      closeClient(client);
      throw error;
    }
  }

  get isOpen(): boolean {
    return this.#client.isOpen;
  }

  /** Succeeds only if the same server was still the primary after the command. */
  async send(...args: string[]): Promise<unknown> {
    let isAnswered = false;
    const reply = handled(this.#client.sendCommand(args));
    const checked = this.#checkServer().finally(() => {
      isAnswered = true;
    });
    try {
      await within(COMMAND_PATIENCE_MS, checked);
      return await reply;
    } finally {
      if (!isAnswered) {
        this.close();
      }
    }
  }

  async agreeOnTerm(): Promise<void> {
    const { runId, replid, wasPromoted } = this.#server;
    const keys = [`${this.#prefix}revocations`, `${this.#prefix}term:${runId}`];
    this.termId = runId + (await this.send("EVAL", AGREE_ON_TERM, "2", ...keys, replid, `${wasPromoted}`));
  }

  close(): void {
    closeClient(this.#client);
  }

  // A failover can leave the connection open, to a replica or through a proxy to another server. One INFO follows all
  // the commands of a turn, in the same write, so it costs no round trip.
  #checkServer(): Promise<void> {
    this.#nextCheck ??= Promise.resolve().then(async () => {
      this.#nextCheck = undefined;
      const { runId, replid } = this.#server;
      const [section, field] = replid ? ["replication", "master_replid"] : ["server", "run_id"];
      try {
        const info = await this.#client.sendCommand(["INFO", section]);
        checkIsPrimary(info);
        if (fieldOf(info, field) !== (replid || runId)) {
          throw new Error("another server, or another term of it, has taken over the connection");
        }
      } catch (error) {
        this.close();
        throw error;
      }
    });
    return this.#nextCheck;
  }
}
