import type { Command } from "commander";
import { type NameStatus, readInventory } from "../../fleet/inventory.js";
import { duration } from "../arguments.js";
import {
  type AuthorityFlags,
  addAuthorityOptions,
  openLedger,
  readPublicAuthority,
} from "../open-authority.js";
import { printResult, type Terminal, table, visible } from "../terminal.js";

interface Flags extends AuthorityFlags {
  readonly expiring?: number;
  readonly json?: boolean;
}

const EXAMPLES = `
It reads the log, so it shows what was issued, not what a device has saved. Times are in UTC.

Examples:
  itls list --authority authority.json
  itls list --authority authority.json --expiring 30d --json`;

function toMinute(time: string | null): string {
  return time === null ? "-" : time.slice(0, 16).replace("T", " ");
}

function tableOf(names: readonly NameStatus[]): string {
  return table(names, {
    Name: ({ name }) => (/^[\w.@:-]+$/.test(name) ? name : visible(name)),
    Role: ({ role }) => role,
    Generation: ({ generation }) => generation,
    Expires: ({ expiresAt }) => toMinute(expiresAt),
    Renewed: ({ renewedAt }) => toMinute(renewedAt),
    State: ({ state }) => state,
  });
}

async function list(flags: Flags, terminal: Terminal): Promise<void> {
  const { expiring } = flags;
  const nowMs = Date.now();
  const owner = await readPublicAuthority(flags.authority);
  const all = await readInventory(await openLedger(flags, terminal), owner, nowMs);
  const endOf = ({ expiresAt }: NameStatus): number =>
    expiresAt === null ? Infinity : Date.parse(expiresAt);
  const { compare } = new Intl.Collator("en", { numeric: true });
  all.sort((a, b) => compare(a.name, b.name));
  const names =
    expiring === undefined
      ? all
      : all
          .filter((each) => each.state !== "revoked" && endOf(each) <= nowMs + expiring * 1000)
          .sort((a, b) => endOf(a) - endOf(b));
  const none = expiring === undefined ? "No name has been issued." : "No name expires in that time.";
  printResult(terminal, flags, { domain: owner.domain, names }, names.length > 0 ? tableOf(names) : none);
}

export function addList(program: Command, terminal: Terminal): void {
  addAuthorityOptions(program.command("list"))
    .description("show each name with its role, generation, expiry, last renewal and state")
    .option(
      "--expiring <time>",
      "only names that have expired or will within this time, such as 30d, soonest first",
      duration({ orNone: true }),
    )
    .option("--json", "print JSON")
    .addHelpText("after", EXAMPLES)
    .action((flags: Flags) => list(flags, terminal));
}
