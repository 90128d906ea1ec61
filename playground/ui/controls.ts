// Form controls, each bound to the settings.
import type { Field } from "../settings/fields.js";
import { FIELDS, type Name, type Settings } from "../settings/settings.js";
import type { SettingsStore } from "../settings/store.js";
import { type Child, html } from "./dom.js";

let lastId = 0;
const newId = (): string => `control-${++lastId}`;

export function group(title: string, ...children: Child[]): HTMLElement {
  return html("fieldset", {}, html("legend", {}, title), ...children);
}

export interface Slider {
  readonly name: Name;
  readonly label: string;
  /** The values it offers. A URL may give one in between. */
  readonly stops: readonly number[];
  read(settings: Settings): number;
  show(value: number): string;
}

export function slider(store: SettingsStore, { name, label, stops, read, show }: Slider): HTMLElement {
  const id = newId();
  const input = html("input", { id, type: "range", min: 0, max: stops.length - 1 });
  const shown = html("span", { class: "value", "aria-hidden": "true" });
  input.addEventListener("input", () => store.change({ [name]: stops[input.valueAsNumber] }));
  store.watch((settings) => {
    const value = read(settings);
    const distances = stops.map((stop) => Math.abs(stop - value));
    input.valueAsNumber = distances.indexOf(Math.min(...distances));
    input.ariaValueText = shown.textContent = show(value);
  });
  return html("div", { class: "slider" }, html("label", { for: id }, label), input, shown);
}

export interface Chip {
  readonly label: string;
  /** For a label that means little out of its group. */
  readonly spoken?: string;
  isOn(settings: Settings): boolean;
  changes(isOn: boolean, settings: Settings): Partial<Settings>;
}

export function chips(
  store: SettingsStore,
  type: "radio" | "checkbox",
  choices: readonly Chip[],
): HTMLElement {
  const name = newId();
  const chip = ({ label, spoken, isOn, changes }: Chip): HTMLElement => {
    const input = html("input", { type, name, "aria-label": spoken });
    input.addEventListener("change", () => store.change(changes(input.checked, store.now)));
    store.watch((settings) => {
      input.checked = isOn(settings);
    });
    return html("label", { class: "chip" }, input, label);
  };
  return html("div", { class: "chips" }, ...choices.map(chip));
}

/** One of a setting's values, given with their labels. */
export function options<N extends Name>(
  store: SettingsStore,
  name: N,
  labels: readonly (readonly [Settings[N], string])[],
): HTMLElement {
  const choices = labels.map(([value, label]) => ({
    label,
    isOn: (settings: Settings) => settings[name] === value,
    changes: () => ({ [name]: value }),
  }));
  return chips(store, "radio", choices);
}

/** Takes what the URL takes. Emptied, it goes back to the default. */
export function textBox(store: SettingsStore, name: Name, label: string, placeholder?: string): HTMLElement {
  const field: Field<unknown> = FIELDS[name];
  const id = newId();
  const problem = html("span", { id: `${id}-problem`, class: "problem", role: "alert" });
  const input = html("input", { id, placeholder, spellcheck: "false", "aria-describedby": problem.id });
  const show = (value: unknown): void => {
    input.value = value === undefined ? "" : field.print(value);
    input.ariaInvalid = problem.textContent = null;
  };
  const read = (): { value: unknown } | undefined => {
    const text = input.value.trim();
    const value = text === "" ? field.defaultValue : field.parse(text);
    return value === undefined && text !== "" ? undefined : { value };
  };
  // The message comes and goes as the visitor types. If it did so on leaving the box, the page would move under a click.
  input.addEventListener("input", () => {
    const isValid = read() !== undefined;
    input.ariaInvalid = isValid ? null : "true";
    problem.textContent = isValid ? "" : `This takes ${field.expected}.`;
  });
  input.addEventListener("change", () => {
    const typed = read();
    if (typed === undefined) return;
    show(typed.value);
    store.change({ [name]: typed.value });
  });
  // Another setting's change must not wipe what is being typed here.
  let last: unknown;
  store.watch((settings) => {
    if (settings[name] !== last) show(settings[name]);
    last = settings[name];
  });
  return html("div", { class: "text-box" }, html("label", { for: id }, label), input, problem);
}
