// The option `puzzles`.
import type { Platform } from "../connection/carrier.js";
import { ItlsError } from "../errors.js";
import { delayOption } from "../options/connection.js";
import { MAX_PUZZLE_DIFFICULTY } from "../options/settings.js";
import { notify } from "../util/async.js";
import { detailsOf, integerOption } from "../util/options.js";

export interface PuzzleOptions {
  /**
   * Past this many costly handshakes in a window, the gateway asks for puzzles even without a flood. 0 always asks.
   * Default: none.
   */
  threshold?: number | undefined;
  /** The window of `threshold`. Default 1,000. */
  windowMs?: number | undefined;
  /**
   * A puzzle's first difficulty, in bits. It rises by two each time the wasted handshakes and queued solutions
   * double beyond half the gateway's capacity, or the load doubles beyond `threshold`. Default 15.
   */
  difficulty?: number | undefined;
  /** The first difficulty for trusted networks. Default 10. */
  trustedDifficulty?: number | undefined;
  /** The highest difficulty. Default 20. */
  maxDifficulty?: number | undefined;
  /** The networks that get the easier puzzles: addresses and CIDR ranges (in Node), or a synchronous function. */
  trusted?: string | readonly string[] | ((remoteAddress: string | undefined) => boolean) | undefined;
}

export interface PuzzleSettings {
  readonly threshold: number | undefined;
  readonly windowMs: number;
  readonly maxDifficulty: number;
  baseFor(remoteAddress: string | undefined): number;
}

function trustCheck(
  platform: Platform,
  trusted: PuzzleOptions["trusted"],
): (address: string | undefined) => boolean {
  if (trusted === undefined || typeof trusted === "function") {
    return (address) => {
      let isTrusted = false;
      notify(() => {
        const answer = trusted?.(address);
        isTrusted = answer === true;
        return answer;
      });
      return isTrusted;
    };
  }
  if (platform.addressMatcher === undefined) {
    throw new ItlsError(
      "unsupported",
      "Address ranges work in Node only. Pass a function as puzzles.trusted.",
    );
  }
  const matches = platform.addressMatcher(trusted, "puzzles.trusted");
  return (address) => matches(address ?? "");
}

export function puzzleSettings(
  platform: Platform,
  option: boolean | PuzzleOptions,
): PuzzleSettings | undefined {
  const known = ["threshold", "windowMs", "difficulty", "trustedDifficulty", "maxDifficulty", "trusted"];
  const options = detailsOf(option, "puzzles", known);
  if (options === undefined) {
    return undefined;
  }
  const bits = (name: "difficulty" | "trustedDifficulty" | "maxDifficulty"): number | undefined =>
    integerOption(options[name], name, 1, MAX_PUZZLE_DIFFICULTY);
  const usual = bits("difficulty") ?? 15;
  const easier = bits("trustedDifficulty") ?? Math.min(10, usual);
  const isTrusted = trustCheck(platform, options.trusted);
  return {
    threshold: integerOption(options.threshold, "threshold", 0, 2 ** 31),
    windowMs: delayOption(options.windowMs, "windowMs") ?? 1000,
    maxDifficulty: bits("maxDifficulty") ?? Math.max(20, usual, easier),
    baseFor: (address) => (isTrusted(address) ? easier : usual),
  };
}
