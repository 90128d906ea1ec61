import type { Settings } from "../settings/settings.js";

export interface View {
  readonly element: HTMLElement;
  /** Called when the view is shown, and while it is shown, after each change of settings. */
  update(settings: Settings): void;
}
