// One login as this tab has it: a credential in memory, tickets in IndexedDB, and a connection.
import { createClient, IndexedDbStore, ItlsCredential } from "/itls/index.js";

// Tickets outlast the page here, so a reload or a new tab is 0-RTT too.
const store = new IndexedDbStore();

async function fetchGateway(signal) {
  const { peer, webTransport, webSocket } = await (await fetch("/carriers.json", { signal })).json();
  return { peer, urls: [webTransport, webSocket].filter(Boolean) };
}

export class Session {
  client;
  #credential;
  #onCredential;
  #ending = new AbortController();

  /** Yields the gateway's messages, and ends when the login does: at once, if there is none. */
  async *messages({ onState, onCredential, ...options }) {
    const { signal } = this.#ending;
    this.#onCredential = onCredential;
    try {
      const credential = await this.#fetchCredential();
      if (credential === undefined) return;
      // Asked before each attempt, because the WebTransport URL holds the hash of a certificate that is renewed.
      const findUrls = async (attempt) => (await fetchGateway(attempt)).urls;
      this.client = createClient(findUrls, {
        credential,
        peer: (await fetchGateway(signal)).peer,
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
      // The client first, or it could still save a ticket.
      await this.client?.close();
      this.#credential?.destroy();
      await store.clear();
    }
  }

  end() {
    this.#ending.abort();
  }

  async #fetchCredential() {
    const response = await fetch("/credential", { method: "POST", signal: this.#ending.signal });
    if (!response.ok) throw new Error(await response.text());
    if (response.status === 204) return this.end();
    const fresh = await ItlsCredential.import(await response.text());
    if (this.#ending.signal.aborted) return fresh.destroy();
    this.#credential?.destroy();
    this.#credential = fresh;
    this.#onCredential(fresh);
    return fresh;
  }
}
