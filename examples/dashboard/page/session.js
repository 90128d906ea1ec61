// One login as this tab has it: a credential in memory, tickets in IndexedDB, and a connection.
import { createClient, IndexedDbStore, ItlsCredential } from "/itls/index.js";
import { fetchCredential, fetchGateway, keepTrying } from "./server.js";

// Tickets outlast the page here, so a reload or a new tab is 0-RTT too. If the browser refuses IndexedDB, the client
// warns and goes on without them.
const store = new IndexedDbStore();

export class Session {
  client;
  /** Why the server gave no more keys, if it did not. */
  loginState;
  #credential;
  #onCredential;
  #ending = new AbortController();

  get signal() {
    return this.#ending.signal;
  }

  /** Yields the gateway's messages, and ends when the login does: at once, if there is none. */
  async *messages({ onState, onCredential, onServerFailure, ...options }) {
    const { signal } = this;
    this.#onCredential = onCredential;
    try {
      const { peer } = await keepTrying(() => fetchGateway(signal), signal, onServerFailure);
      const credential = await keepTrying(() => this.#fetchCredential(), signal, onServerFailure);
      if (credential === undefined) return;
      // Asked before each attempt, because the WebTransport URL holds the hash of a certificate that is renewed.
      const findUrls = async (attempt) => (await fetchGateway(attempt)).urls;
      this.client = createClient(findUrls, {
        credential,
        peer,
        store,
        // Asked when the keys are near their end, or were refused. This is how a login outlives its hour.
        refreshCredential: () => this.#fetchCredential(),
        signal,
        ...options,
      });
      this.client.on("state", onState);
      yield* this.client;
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      // The client first, or it could still save a ticket. It rejects if its last subscription went unanswered.
      await this.client?.close().catch(() => {});
      this.#credential?.destroy();
      store.clear().catch(() => {});
    }
  }

  end() {
    this.#ending.abort();
    // A gateway that has frozen must not hold up a logout.
    this.client?.connection?.abort();
  }

  async #fetchCredential() {
    const { state, file } = await fetchCredential(this.signal);
    if (state !== "active") {
      this.loginState = state;
      return this.end();
    }
    const fresh = await ItlsCredential.import(file);
    if (this.signal.aborted) return fresh.destroy();
    this.#credential?.destroy();
    this.#credential = fresh;
    this.#onCredential(fresh);
    return fresh;
  }
}
