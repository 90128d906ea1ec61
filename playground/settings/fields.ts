// How each kind of setting is read from a URL, and written to one.
import { VARIANTS, type Variant } from "./variants.js";

export interface Field<T> {
  readonly defaultValue: T;
  /** Finishes the sentence "It takes ...". */
  readonly expected: string;
  /** Undefined for a text that it does not take. */
  parse(text: string): T | undefined;
  print(value: T): string;
}

export type CpuTimes = Partial<Record<Variant, readonly number[]>>;

const DECIMAL = /^\d+(\.\d+)?$/;
/** WebTransport's may end with its certificates' hashes. */
const GATEWAY_URL = /^(wss?:\/\/[^@?#]+|https:\/\/[^@?#]+(#sha256=[\w,-]+)?)$/;
const MAX_CPU_MS = 60_000;
const MAX_TEXT_BYTES = 255;

export function decimal<T extends number | undefined>(
  defaultValue: T,
  least: number,
  most: number,
): Field<number | T> {
  return {
    defaultValue,
    expected: `a number from ${least} to ${most}`,
    parse: (text) => (DECIMAL.test(text) && +text >= least && +text <= most ? +text : undefined),
    print: String,
  };
}

export function whole<T extends number | undefined>(
  defaultValue: T,
  least: number,
  most: number,
): Field<number | T> {
  const field = decimal(defaultValue, least, most);
  return {
    ...field,
    expected: `a whole number from ${least} to ${most}`,
    parse: (text) => (text.includes(".") ? undefined : field.parse(text)),
  };
}

export function choice<const T extends string | number>(
  defaultValue: NoInfer<T>,
  choices: readonly T[],
): Field<T> {
  return {
    defaultValue,
    expected: `one of ${choices.join(", ")}`,
    parse: (text) => choices.find((each) => String(each) === text),
    print: String,
  };
}

/** The protocol's rule for names. */
export function shortText(defaultValue: string): Field<string> {
  const fits = (text: string): boolean =>
    /^[^\p{Cc}\p{Surrogate}]+$/u.test(text) &&
    new TextEncoder().encode(text.normalize("NFC")).length <= MAX_TEXT_BYTES;
  return {
    defaultValue,
    expected: `1 to ${MAX_TEXT_BYTES} bytes of text with no control character`,
    parse: (text) => (fits(text) ? text : undefined),
    print: String,
  };
}

export const gatewayUrl: Field<string> = {
  defaultValue: "",
  expected: "a ws://, wss:// or https:// URL with no password or query",
  parse: (text) => (GATEWAY_URL.test(text) && URL.canParse(text) ? text : undefined),
  print: String,
};

const isVariant = (text: string): text is Variant => VARIANTS.includes(text as Variant);

/** With `mayBeEmpty`, "none" is the empty list. */
export function listOf<T extends string>(
  defaultValue: readonly T[],
  choices: readonly T[],
  noun: string,
  mayBeEmpty = false,
): Field<readonly T[]> {
  return {
    defaultValue,
    expected: `a list of ${noun}, such as ${defaultValue.join(",")}`,
    parse(text) {
      const names = [...new Set(mayBeEmpty && text === "none" ? [] : text.split(","))] as T[];
      return names.every((name) => choices.includes(name)) ? names : undefined;
    },
    print: (names) => names.join(",") || "none",
  };
}

/** Undefined means "measured on this device". */
export const cpuTimes: Field<CpuTimes | undefined> = {
  defaultValue: undefined,
  expected: "each contender's milliseconds for each step, such as tls-psk:0.1_0.2",
  parse(text) {
    const times: CpuTimes = {};
    for (const entry of text.split(",")) {
      const [variant = "", list = "", ...extra] = entry.split(":");
      const steps = list.split("_");
      const areTimes = steps.every((step) => DECIMAL.test(step) && +step <= MAX_CPU_MS);
      if (!isVariant(variant) || !areTimes || extra.length > 0) return undefined;
      times[variant] = steps.map(Number);
    }
    return times;
  },
  print: (times = {}) =>
    Object.entries(times)
      .map(([variant, steps]) => `${variant}:${steps.join("_")}`)
      .join(","),
};
