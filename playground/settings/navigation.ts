// Keeps the address bar and the browser's history in step with the view and its settings.
import { clearNotes, showNote } from "../ui/notes.js";
import { readQuery, type Settings, VIEW_SETTINGS, type ViewId, writeQuery } from "./settings.js";
import { SettingsStore } from "./store.js";

// Browsers ration history.replaceState, and a slider moves faster than the ration.
const URL_DELAY_MS = 200;

export class Navigation {
  readonly #stores = new Map<ViewId, SettingsStore>();
  readonly #show: (settings: Settings) => void;
  #current: SettingsStore | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;

  /** `show` gets the current view's settings, whenever the view or its settings change. */
  constructor(show: (settings: Settings) => void) {
    this.#show = show;
  }

  /** Shows what the address bar says, now and after each Back or Forward. */
  start(): void {
    addEventListener("popstate", () => this.#readAddress());
    this.#readAddress();
  }

  /** Race and Bytes show one race, so they share their settings. Every other view has its own. */
  storeOf(view: ViewId): SettingsStore {
    const owner = view === "bytes" ? "race" : view;
    const known = this.#stores.get(owner);
    if (known !== undefined) return known;
    const store = new SettingsStore();
    this.#stores.set(owner, store);
    store.watch(() => store === this.#current && this.#onChange(store));
    return store;
  }

  hrefOf(view: ViewId): string {
    return location.origin + location.pathname + writeQuery({ ...this.storeOf(view).now, view });
  }

  go(view: ViewId): void {
    if (this.#current === undefined || this.#current.now.view === view) return;
    this.#writeAddress(this.#current);
    history.pushState(null, "", this.hrefOf(view));
    this.#enter(view, {});
  }

  #enter(view: ViewId, changes: Partial<Settings>): void {
    clearNotes();
    this.#current = this.storeOf(view);
    this.#current.change({ ...changes, view });
  }

  #onChange(store: SettingsStore): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#writeAddress(store), URL_DELAY_MS);
    this.#show(store.now);
  }

  #readAddress(): void {
    const { settings, notes } = readQuery(location.search);
    const own = VIEW_SETTINGS[settings.view].map((name) => [name, settings[name]]);
    this.#enter(settings.view, Object.fromEntries(own));
    for (const note of notes) showNote("address", note);
  }

  #writeAddress({ now }: SettingsStore): void {
    history.replaceState(null, "", this.hrefOf(now.view));
  }
}
