import { type Command, InvalidArgumentError, Option } from "commander";
import { invalidArgument } from "../../errors.js";
import type { Ledger } from "../../fleet/ledger.js";
import { givenName } from "../../keys/name.js";
import { epochAt, type PublicAuthority } from "../../keys/params.js";
import { checkRevocation, type Revocation } from "../../keys/revocation.js";
import { DAY_SECONDS } from "../../util/time.js";
import { startOfEpoch } from "../key-facts.js";
import {
  type AuthorityFlags,
  addAuthorityOptions,
  openAuthority,
  openLedger,
  readPublicAuthority,
} from "../open-authority.js";
import { addRevokingOptions, checkKnown, type RevokingFlags, tellStore } from "../revoking.js";
import { note, printResult, type Terminal, visible } from "../terminal.js";

interface Flags extends AuthorityFlags, RevokingFlags {
  readonly forever?: boolean;
  /** An epoch, or a day's last moment. */
  readonly through?: number | Date;
  readonly untilRotation?: boolean;
  readonly force?: boolean;
}

const EXAMPLES = `
By default a name is revoked through the last epoch that the log shows a key for, and can return after it.
To give a new device that name sooner, use itls replace.
A revocation cannot be taken back. Only --until-rotation needs the passphrase.

Examples:
  itls revoke --authority authority.json sensor-17 --reason stolen
  itls revoke --authority authority.json sensor-17 sensor-18 --forever --store redis://127.0.0.1:6379
  itls revoke --authority authority.json gateway --until-rotation`;

function dayOrEpoch(text: string): number | Date {
  if (/^\d+$/.test(text) && Number(text) < 2 ** 32) {
    return Number(text);
  }
  const start = new Date(text);
  if (!/^\d{4}-\d\d-\d\d$/.test(text) || !start.toJSON()?.startsWith(text)) {
    throw new InvalidArgumentError("It must be a date such as 2031-12-31, or an epoch's number.");
  }
  return new Date(start.getTime() + DAY_SECONDS * 1000 - 1);
}

function epochOf(through: number | Date, authority: PublicAuthority): number {
  return through instanceof Date ? epochAt(authority, through.getTime()) : through;
}

/** Undefined for a revocation with no last epoch. */
function lastEpochFor(
  name: string,
  flags: Flags,
  authority: PublicAuthority,
  ledger: Ledger,
): number | undefined {
  const { through } = flags;
  if (through !== undefined) {
    return epochOf(through, authority);
  }
  const hasEnd = ledger.knows(name) && !flags.forever && !flags.untilRotation;
  const lastEpoch = Math.max(ledger.lastEpochOf(name) ?? 0, epochAt(authority, Date.now()));
  return hasEnd && lastEpoch !== Infinity ? lastEpoch : undefined;
}

/** Later generations stay free for `itls replace`, unless the name is never to return or its keys are unknown. */
function lastGenerationFor(name: string, flags: Flags, ledger: Ledger): number | "all" {
  return flags.forever || !ledger.knows(name) ? "all" : ledger.generationOf(name);
}

/** Undefined stands for every authority of the domain, those to come included. */
async function authoritiesFor(flags: Flags, terminal: Terminal): Promise<(string | undefined)[]> {
  if (!flags.untilRotation) {
    return [undefined];
  }
  const { authority } = await openAuthority(flags, terminal);
  return [authority, ...authority.predecessors].map(({ params }) => params);
}

// A renewal or a replacement that was logged between the reading and the revoking has later keys, so this goes round again.
async function record(
  ledger: Ledger,
  reason: string | undefined,
  wanted: () => Revocation[],
): Promise<Revocation[]> {
  let logged: Revocation[] = [];
  for (let next = wanted(); JSON.stringify(next) !== JSON.stringify(logged); next = wanted()) {
    await ledger.log.append(next.map((revocation) => ({ event: "revoke", revocation, reason })));
    await ledger.update();
    logged = next;
  }
  return logged;
}

async function revoke(given: string[], flags: Flags, terminal: Terminal): Promise<void> {
  const names = [...new Set(given.map((name) => givenName(name, "A name").text))];
  const authority = await readPublicAuthority(flags.authority);
  const { domain } = authority;
  if (flags.through !== undefined && authority.epochSeconds === 0) {
    throw invalidArgument("This authority has no epochs, so --through cannot be kept. Use --until-rotation.");
  }
  if (flags.through !== undefined && epochOf(flags.through, authority) < epochAt(authority, Date.now())) {
    throw invalidArgument(
      `--through is in the past: the present epoch is ${epochAt(authority, Date.now())}.`,
    );
  }
  const scopes = await authoritiesFor(flags, terminal);
  const ledger = await openLedger(flags, terminal);
  if (!flags.force) {
    checkKnown(ledger, names, "If one was issued elsewhere, give --force.");
  }
  const revocations = await record(ledger, flags.reason, () =>
    names.flatMap((name) => {
      const lastEpoch = lastEpochFor(name, flags, authority, ledger);
      const lastGeneration = lastGenerationFor(name, flags, ledger);
      return scopes.map((scope) =>
        checkRevocation({ domain, name, authority: scope, lastEpoch, lastGeneration }),
      );
    }),
  );
  const revoked = names.map((name, index) => {
    const { lastEpoch = null, lastGeneration } = revocations[index * scopes.length] as Revocation;
    const issued = ledger.lastEpochOf(name);
    if (issued !== undefined && issued > (lastEpoch ?? Infinity)) {
      const keys = issued === Infinity ? "may have later keys" : `has keys through epoch ${issued}`;
      note(terminal, `${visible(name)} ${keys}. Those after ${lastEpoch} still work.`);
    }
    const until = lastEpoch === null ? null : startOfEpoch(authority, lastEpoch + 1);
    return {
      name,
      lastEpoch,
      lastGeneration,
      until,
      untilRotation: flags.untilRotation ?? false,
      known: ledger.knows(name),
    };
  });
  await tellStore(flags, revocations, "Run this again.");
  const unending = flags.untilRotation ? "under every master secret so far" : "for ever";
  const lines = revoked.map(
    ({ name, lastEpoch, until }) =>
      `Revoked ${visible(name)} ${until ? `through epoch ${lastEpoch}, which ends at ${until}` : unending}.`,
  );
  printResult(terminal, flags, { domain, revoked }, lines.join("\n"));
}

export function addRevoke(program: Command, terminal: Terminal): void {
  const command = addAuthorityOptions(program.command("revoke"))
    .description("have gateways refuse names, and stop their renewal")
    .argument("<names...>")
    .addOption(
      new Option("--forever", "the name never returns, even by itls replace").conflicts([
        "through",
        "untilRotation",
      ]),
    )
    .option("--through <date or epoch>", "the last day (UTC) or epoch to cover", dayOrEpoch)
    .addOption(
      new Option("--until-rotation", "the name can return after itls rotate and its overlap").conflicts(
        "through",
      ),
    )
    .option("--force", "also revoke names that the log does not show as issued");
  addRevokingOptions(command)
    .addHelpText("after", EXAMPLES)
    .action((names: string[], flags: Flags) => revoke(names, flags, terminal));
}
