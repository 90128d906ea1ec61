import { DEFAULTS, type Settings } from "./settings.js";

/** One view's current settings. */
export class SettingsStore {
  #now = DEFAULTS;
  readonly #listeners: ((settings: Settings) => void)[] = [];

  get now(): Settings {
    return this.#now;
  }

  change(changes: Partial<Settings>): void {
    this.#now = { ...this.#now, ...changes };
    for (const listener of this.#listeners) listener(this.#now);
  }

  /** Calls the listener now, and after each change. */
  watch(listener: (settings: Settings) => void): void {
    this.#listeners.push(listener);
    listener(this.#now);
  }
}
