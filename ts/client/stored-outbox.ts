// A client's unacknowledged messages in a store, so that they outlast its process. docs/formats.md has the entries.
import { Outgoing } from "../delivery/outgoing.js";
import { type Journal, randomId } from "../delivery/session.js";
import { describe, ItlsError } from "../errors.js";
import type { ConnectionSettings } from "../options/connection.js";
import type { Store } from "../options/store.js";
import { handled, ignore } from "../util/async.js";
import { concat, equalBytes, fromUtf8, NO_BYTES, toUtf8 } from "../util/bytes.js";
import type { ClientSession } from "./client-session.js";

interface StoredState {
  readonly version: number;
  readonly id: string;
  readonly answered: number;
  readonly acknowledged: number;
}

const VERSION = 1;
const FLAGS = { text: 1, once: 2, skip: 4 };
// Someone may have deleted a damaged entry, as its error says to. The entries after it are still found.
const LONGEST_GAP = 8;

function encodeEntry({ kind, bytes, mayRepeat, answer }: Outgoing): Uint8Array {
  // Nobody would await the answer to a request after a restart, so only its number is kept.
  const flags = (kind === "text" ? FLAGS.text : 0) | (mayRepeat ? 0 : FLAGS.once) | (answer ? FLAGS.skip : 0);
  return concat([Uint8Array.of(VERSION, flags), answer === undefined ? bytes : NO_BYTES]);
}

function decodeEntry(stored: Uint8Array = Uint8Array.of(VERSION, FLAGS.skip)): Outgoing {
  const [version, flags] = stored;
  if (version !== VERSION || flags === undefined) {
    throw new Error(`a message has version ${version}, which this itls cannot read`);
  }
  const entry = new Outgoing({ kind: flags & FLAGS.text ? "text" : "binary", bytes: stored.slice(2) });
  entry.mayRepeat = (flags & FLAGS.once) === 0;
  entry.state = flags & FLAGS.skip ? "withdrawn" : "kept";
  entry.sent.resolve();
  return entry;
}

function decodeState(stored: Uint8Array): StoredState {
  const state: StoredState = JSON.parse(fromUtf8(stored) ?? "");
  if (state.version !== VERSION) {
    throw new Error(`it has version ${state.version}, which this itls cannot read`);
  }
  if (!/^[\w-]{11}$/.test(state.id) || ![state.answered, state.acknowledged].every(Number.isSafeInteger)) {
    throw new Error("its state is damaged");
  }
  return state;
}

function storeFailure(what: string, cause: unknown): ItlsError {
  return new ItlsError("store-failed", `${what}: ${describe(cause)}`, { cause });
}

/**
 * The client that opened it last owns it. An earlier one that is still running finds that out before it stores or
 * connects, and fails, since two senders would give different messages the same number.
 */
export class StoredOutbox implements Journal {
  /** Rejects if what is stored cannot be read. */
  readonly loaded: Promise<void>;
  isLoaded = false;
  readonly #store: Store;
  readonly #prefix: string;
  readonly #client: ClientSession;
  readonly #warn: ConnectionSettings["warn"];
  readonly #owner = toUtf8(randomId(), "An id");
  #appending: Promise<void>;
  #saving: Promise<void>;
  #isSaveDue = false;
  /** No message up to this number is left in the store. */
  #removed = 0;

  /** `ends` names the sender and its gateway. */
  constructor(store: Store, ends: unknown[], client: ClientSession, warn: ConnectionSettings["warn"]) {
    this.#store = store;
    this.#prefix = `outbox/${JSON.stringify(ends)}/`;
    this.#client = client;
    this.#warn = warn;
    this.loaded = handled(
      this.#load().catch((cause) => Promise.reject(storeFailure("The outbox cannot be read", cause))),
    );
    this.#appending = this.#saving = this.loaded.catch(ignore);
    client.session.journal = this;
    client.save = () => this.#save();
  }

  /** Resolves when the store has been brought up to date. */
  get saved(): Promise<void> {
    return this.#saving;
  }

  async checkOwner(): Promise<void> {
    await this.loaded;
    const owner = await this.#store.peek(`${this.#prefix}owner`);
    // A store that was cleared has no owner, and nobody to collide with.
    if (owner !== undefined && !equalBytes(owner, this.#owner)) {
      const advice = "Give each tab or process a store of its own.";
      throw new ItlsError("invalid-state", `Another client has taken over this outbox. ${advice}`);
    }
  }

  append(entry: Outgoing, commit: () => void): Promise<void> {
    const stored = this.#appending
      .then(() => this.#write(entry))
      .then(commit, (cause) => Promise.reject(storeFailure("The message could not be stored", cause)));
    this.#appending = stored.catch(ignore);
    return stored;
  }

  release(number: number): void {
    if (number > this.#removed) {
      this.#save();
    }
  }

  async #load(): Promise<void> {
    const { session } = this.#client;
    const { outbox } = session;
    await this.#store.put(`${this.#prefix}owner`, this.#owner, Infinity);
    const stored = await this.#store.peek(`${this.#prefix}state`);
    if (stored === undefined) {
      await this.#writeState();
    } else {
      const state = decodeState(stored);
      session.ownStream = state.id;
      this.#client.answered = state.answered;
      outbox.last = outbox.acknowledged = this.#removed = state.acknowledged;
    }
    // An earlier run may have stopped while it was removing acknowledged messages.
    while (this.#removed > 0 && (await this.#store.peek(this.#prefix + this.#removed)) !== undefined) {
      this.#removed--;
    }
    for (let number = outbox.last + 1; number <= outbox.last + LONGEST_GAP; number++) {
      const found = await this.#store.peek(this.#prefix + number);
      while (found !== undefined && outbox.last < number) {
        outbox.add(decodeEntry(outbox.last + 1 === number ? found : undefined));
      }
    }
    // Which of them were written is not stored, so any may have been.
    outbox.written = outbox.last;
    this.isLoaded = true;
  }

  async #write(entry: Outgoing): Promise<void> {
    const { session } = this.#client;
    const bytes = encodeEntry(entry);
    await this.checkOwner();
    while (session.end === undefined) {
      const key = this.#prefix + (session.outbox.last + 1);
      if (await this.#store.add(key, bytes, Infinity)) {
        return;
      }
      // The last owner stored this one just as it lost the outbox.
      await this.checkOwner();
      session.outbox.add(decodeEntry(await this.#store.peek(key)));
    }
  }

  #writeState(): Promise<void> {
    const { session, answered } = this.#client;
    const state: StoredState = {
      version: VERSION,
      id: session.ownStream,
      answered,
      acknowledged: session.outbox.acknowledged,
    };
    return this.#store.put(`${this.#prefix}state`, toUtf8(JSON.stringify(state), "A state"), Infinity);
  }

  // On a full disk the state fits only once something is gone. `#load` reads past so short a gap.
  async #makeRoom(acknowledged: number): Promise<void> {
    const last = Math.min(acknowledged, this.#removed + LONGEST_GAP / 2);
    for (let number = this.#removed + 1; number <= last; number++) {
      await this.#store.take(this.#prefix + number);
    }
  }

  // A failure costs only repeats, which the gateway drops. So a full disk does not stop the messages that would free it.
  #save(): Promise<void> {
    const save = async (): Promise<void> => {
      this.#isSaveDue = false;
      await this.checkOwner();
      const { acknowledged } = this.#client.session.outbox;
      await this.#writeState().catch(() => this.#makeRoom(acknowledged).then(() => this.#writeState()));
      while (this.#removed < acknowledged) {
        await this.#store.take(this.#prefix + (this.#removed + 1));
        this.#removed++;
      }
    };
    if (!this.#isSaveDue) {
      this.#isSaveDue = true;
      this.#saving = this.#saving
        .then(save)
        .catch((cause) => this.#warn("store-failed", `The outbox could not be updated: ${describe(cause)}`));
    }
    return this.#saving;
  }
}
