import type { Settings } from "../settings/settings.js";

export interface View {
  readonly element: HTMLElement;
  /** Called when the view is shown, and while it is shown, after each change of settings. */
  update(settings: Settings): void;
  /** Called when another view takes its place. */
  leave?(): void;
  /** Puts into the settings whatever else a link needs to show the same result. */
  prepareLink?(): Promise<void>;
}
