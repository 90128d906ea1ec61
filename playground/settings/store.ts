// The current settings, kept in step with the address bar.
import { type Settings, writeQuery } from "./settings.js";

// Browsers ration history.replaceState, and a slider moves faster than the ration.
const URL_DELAY_MS = 200;

export class SettingsStore {
  #now: Settings;
  #timer: ReturnType<typeof setTimeout> | undefined;
  readonly #listeners: ((settings: Settings) => void)[] = [];

  constructor(settings: Settings) {
    this.#now = settings;
  }

  get now(): Settings {
    return this.#now;
  }

  get href(): string {
    return location.origin + location.pathname + writeQuery(this.#now);
  }

  change(changes: Partial<Settings>): void {
    this.#now = { ...this.#now, ...changes };
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => history.replaceState(null, "", this.href), URL_DELAY_MS);
    for (const listener of this.#listeners) listener(this.#now);
  }

  /** Calls the listener now, and after each change. */
  watch(listener: (settings: Settings) => void): void {
    this.#listeners.push(listener);
    listener(this.#now);
  }
}
