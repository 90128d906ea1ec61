import { invalidArgument } from "../errors.js";

/** Escapes whatever a terminal or a log would hide or obey: controls, line separators and changes of direction. */
export function printable(text: string): string {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/(?! )[\p{C}\p{Z}]/gu, (character) => character.split("").map(escaped).join(""));
}

export function quote(value: unknown): string {
  return typeof value === "string"
    ? printable(JSON.stringify(value))
    : typeof value === "object"
      ? "an object"
      : String(value);
}

/** A misspelt option, such as `authorise`, must not silently turn a check off. */
export function checkOptions(options: unknown, known: readonly string[], what: string): void {
  if (typeof options !== "object" || options === null) {
    throw invalidArgument(`${what} takes an object of options.`);
  }
  for (const name of Object.keys(options)) {
    if ((options as Record<string, unknown>)[name] !== undefined && !known.includes(name)) {
      throw invalidArgument(`${what} has no option ${quote(name)}. It takes: ${known.join(", ")}.`);
    }
  }
}

export function integerOption(value: unknown, name: string, least: number, most: number): number | undefined {
  if (value === undefined || (Number.isInteger(value) && Number(value) >= least && Number(value) <= most)) {
    return value as number | undefined;
  }
  throw invalidArgument(`${name} must be a whole number from ${least} to ${most}, not ${quote(value)}.`);
}

export function choiceOption<const T>(value: unknown, name: string, choices: readonly T[]): T | undefined {
  if (value === undefined || choices.includes(value as T)) {
    return value as T | undefined;
  }
  throw invalidArgument(`${name} must be one of ${choices.map(quote).join(", ")}, not ${quote(value)}.`);
}

export function flagOption(value: unknown, name: string): boolean | undefined {
  return choiceOption(value, name, [true, false]);
}

/** For an option that is true, false or an object of details. Undefined when it is off. */
export function detailsOf<T extends object>(
  value: boolean | T,
  name: string,
  known: string[],
): Partial<T> | undefined {
  if (typeof value === "boolean") {
    return value ? {} : undefined;
  }
  checkOptions(value, known, name);
  return value;
}

export function checkFunctions<T extends object>(options: T, names: readonly (keyof T & string)[]): void {
  for (const name of names) {
    if (options[name] !== undefined && typeof options[name] !== "function") {
      throw invalidArgument(`${name} must be a function.`);
    }
  }
}

/** Leaves out those that are undefined. */
export function pick<T extends object, K extends keyof T>(options: T, names: readonly K[]): Pick<T, K> {
  const picked = {} as Pick<T, K>;
  for (const name of names) {
    if (options[name] !== undefined) {
      picked[name] = options[name];
    }
  }
  return picked;
}

export function listOf<T>(value: T | readonly T[] | undefined): readonly T[] {
  return value === undefined ? [] : Array.isArray(value) ? value : [value as T];
}
