import { ItlsError } from "../errors.js";
import { ignore } from "../util/async.js";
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

async function newClient(options: { socket?: object }): Promise<Client> {
  const redis = await import("redis").catch((cause) => {
    throw new ItlsError("unsupported", "RedisStore needs the redis package: npm install redis", { cause });
  });
  // A command must never be carried over to another connection, which may lead to another server.
  const socket = { ...options.socket, reconnectStrategy: false as const };
  return redis.createClient({ ...options, socket, disableOfflineQueue: true }) as unknown as Client;
}

function fieldOf(info: unknown, name: string): string | undefined {
  return new RegExp(`^${name}:(\\S*)`, "m").exec(String(info))?.[1];
}

/** One connection to one run of a Redis server. It is never reopened. */
export class RedisSession {
  /** Differs after a restart or a failover, either of which may bring back what had been taken. */
  readonly runId: string;
  readonly #client: Client;

  private constructor(client: Client, runId: string) {
    this.#client = client;
    this.runId = runId;
  }

  static async open(options: object): Promise<RedisSession> {
    const client = await newClient(options);
    client.on("error", ignore);
    client.unref();
    try {
      const info = await within(
        CONNECT_PATIENCE_MS,
        client.connect().then(() => client.sendCommand(["INFO"])),
      );
      const runId = fieldOf(info, "run_id");
      if (runId === undefined) {
        throw new Error("INFO gives no run_id, so a restart could not be seen");
      }
      if (Number(fieldOf(info, "maxmemory")) > 0 && fieldOf(info, "maxmemory_policy") !== "noeviction") {
        throw new Error("it may evict revocations and replay records. Set maxmemory-policy to noeviction");
      }
      return new RedisSession(client, runId);
    } catch (error) {
      new RedisSession(client, "").close();
      throw error;
    }
  }

  get isOpen(): boolean {
    return this.#client.isOpen;
  }

  async send(...args: string[]): Promise<unknown> {
    let isAnswered = false;
    const reply = this.#client.sendCommand(args).finally(() => {
      isAnswered = true;
    });
    try {
      return await within(COMMAND_PATIENCE_MS, reply);
    } finally {
      if (!isAnswered) {
        this.close();
      }
    }
  }

  close(): void {
    if (this.isOpen) {
      this.#client.destroy();
    }
  }
}
