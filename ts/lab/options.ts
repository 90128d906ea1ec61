import { invalidArgument } from "../errors.js";
import { choiceOption, quote } from "../util/options.js";

export function numberOption(value: unknown, name: string, least: number, most: number): number {
  if (typeof value !== "number" || !(value >= least && value <= most)) {
    throw invalidArgument(`${name} must be a number from ${least} to ${most}, not ${quote(value)}.`);
  }
  return value;
}

/** Some of the choices, in their own order. */
export function subsetOption<T>(given: readonly T[] | undefined, name: string, choices: readonly T[]): T[] {
  if (given !== undefined && (!Array.isArray(given) || given.length === 0)) {
    throw invalidArgument(`${name} must be a list of at least one.`);
  }
  for (const each of given ?? []) {
    choiceOption(each ?? null, `Each of ${name}`, choices);
  }
  return choices.filter((each) => given?.includes(each) ?? true);
}
