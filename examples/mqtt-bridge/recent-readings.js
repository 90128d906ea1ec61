const REMEMBERED = 64;

/** One sensor's last readings: those that the broker has, and those on their way to it. */
export class RecentReadings {
  #publishing = new Map();
  #published = new Set();

  has(id) {
    return this.#published.has(id) || this.#publishing.has(id);
  }

  /** Calls `publish` unless the id is a repeat. A repeat of one in flight shares its outcome. */
  async once(id, publish) {
    if (!this.has(id)) {
      if (this.#publishing.size >= REMEMBERED)
        throw new Error("Too many readings are waiting for the broker.");
      // A failure is forgotten, so that the sensor's next try is published.
      const outcome = publish().then(() => this.#remember(id));
      this.#publishing.set(
        id,
        outcome.finally(() => this.#publishing.delete(id)),
      );
    }
    await this.#publishing.get(id);
  }

  #remember(id) {
    const [oldest] = this.#published.add(id);
    if (this.#published.size > REMEMBERED) this.#published.delete(oldest);
  }
}
