// What `itls revoke` and `itls replace` share.
import { type Command, InvalidArgumentError } from "commander";
import { distance } from "fastest-levenshtein";
import { describe, ItlsError } from "../errors.js";
import type { Ledger } from "../fleet/ledger.js";
import type { Revocation } from "../keys/revocation.js";
import { Problems } from "./issue/problems.js";
import { openStore, storeOption } from "./store.js";
import { visible } from "./terminal.js";

export interface RevokingFlags {
  readonly reason?: string;
  readonly store?: string;
  readonly json?: boolean;
}

const MAX_REASON_LENGTH = 1000;
const MAX_SUGGESTIONS = 3;
/** Each search goes through every name in the log. */
const MAX_SEARCHES = 5;

function reason(text: string): string {
  if (text.length > MAX_REASON_LENGTH) {
    throw new InvalidArgumentError(`It must have at most ${MAX_REASON_LENGTH} characters.`);
  }
  return text;
}

export function addRevokingOptions(command: Command): Command {
  return command
    .option("--reason <text>", "kept in the log", reason)
    .addOption(storeOption("to tell the gateways that share it as well"))
    .option("--json", "print JSON");
}

// Edit distance counts two swapped characters as two mistakes. Comparing the sorted characters too makes them one.
function nearestNames(name: string, known: Iterable<string>): string[] {
  const sorted = (text: string): string => [...text].sort().join("");
  const wanted = name.toLowerCase();
  const nearest = new Set<string>();
  let best = Infinity;
  for (const candidate of known) {
    const edits = distance(wanted, candidate.toLowerCase());
    const score = edits > best ? Infinity : edits + distance(sorted(wanted), sorted(candidate.toLowerCase()));
    if (score < best) {
      best = score;
      nearest.clear();
    }
    if (score === best && nearest.size < MAX_SUGGESTIONS) {
      nearest.add(candidate);
    }
  }
  return [...nearest];
}

/** A mistyped name must not pass for a revocation while the device that was meant stays in. */
export function checkKnown(ledger: Ledger, names: readonly string[], advice: string): void {
  const problems = new Problems();
  for (const [index, name] of names.filter((each) => !ledger.knows(each)).entries()) {
    const nearest = index < MAX_SEARCHES ? nearestNames(name, ledger.names()) : [];
    const suggestion =
      nearest.length > 0 ? ` Did you mean ${nearest.map((each) => visible(each)).join(" or ")}?` : "";
    problems.add(visible(name), `it was never issued.${suggestion}`);
  }
  problems.throwIfAny("invalid-state", `The log shows no credential or token for some names. ${advice}`);
}

export async function tellStore(
  { store: url }: RevokingFlags,
  revocations: readonly Revocation[],
  advice: string,
): Promise<void> {
  if (!url) {
    return;
  }
  try {
    const store = await openStore(url);
    await store.addRevocations(revocations).finally(() => store.close());
  } catch (cause) {
    const message = `The log has the revocation, but the store does not. ${advice} ${describe(cause)}`;
    throw new ItlsError("store-failed", message, { cause });
  }
}
