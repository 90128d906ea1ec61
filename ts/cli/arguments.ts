// Parsers of option values. Commander adds the option's name and the value to their messages.
import { InvalidArgumentError } from "commander";
import { secondsOf, YEAR } from "../keys/validity.js";

const DECIMAL = /^(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

export function numberFrom(least: number, most: number): (text: string) => number {
  return (text) => {
    if (!DECIMAL.test(text) || Number(text) < least || Number(text) > most) {
      throw new InvalidArgumentError(`It must be a number from ${least} to ${most}, with no unit.`);
    }
    return Number(text);
  };
}

export function integerFrom(least: number, most: number): (text: string) => number {
  return (text) => {
    if (!/^\d+$/.test(text) || Number(text) < least || Number(text) > most) {
      throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
    }
    return Number(text);
  };
}

/** Gives seconds. A number alone is refused, since "90" more likely means days. */
export function duration({ orNone = false } = {}): (text: string) => number {
  return (text) => {
    let seconds = Number.NaN;
    try {
      seconds = Math.round(secondsOf(text === "0" ? 0 : text, "", { orNone }));
    } catch {}
    if (!(seconds <= 100 * YEAR && (seconds > 0 || (orNone && Number.parseFloat(text) === 0)))) {
      throw new InvalidArgumentError(
        `It must be ${orNone ? "0, or " : ""}from 1s to 100y, with a unit: s, m, h, d, w or y.`,
      );
    }
    return seconds;
  };
}

/** For an option that may be repeated, and takes values between commas. */
export function someOf<T>(choices: readonly T[]): (text: string, earlier: T[] | undefined) => T[] {
  return (text, earlier = []) => {
    const chosen = text.split(",").map((word) => {
      const choice = choices.find((each) => String(each) === word.trim());
      if (choice === undefined) {
        throw new InvalidArgumentError(`Allowed choices are ${choices.join(", ")}.`);
      }
      return choice;
    });
    return [...new Set([...earlier, ...chosen])];
  };
}

export interface Address {
  readonly host: string;
  readonly port: number;
}

export const portNumber = integerFrom(0, 65535);

export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

export function address(text: string): Address {
  const [, bracketed, plain, port] = /^(?:(?:\[([^\]]+)\]|([^:/]+)):)?(\d+)$/.exec(text) ?? [];
  if (port === undefined) {
    throw new InvalidArgumentError("It must be HOST:PORT, or a port of 127.0.0.1.");
  }
  return { host: bracketed ?? plain ?? "127.0.0.1", port: portNumber(port) };
}
