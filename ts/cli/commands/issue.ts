import { availableParallelism } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import { ROLES } from "../../engine/abi.js";
import { describe, ItlsError, invalidArgument } from "../../errors.js";
import type { Authority } from "../../keys/authority.js";
import { integerFrom } from "../arguments.js";
import { holdingSignals } from "../interruption.js";
import { addGrantOptions, addListOptions, entriesOf, type NameFlags } from "../issue/entries.js";
import { Folder } from "../issue/folder.js";
import { planOf, shapeOf, type Terms } from "../issue/issuer.js";
import { Pool } from "../issue/pool.js";
import { decide, type Item, type Run, write } from "../issue/run.js";
import { counted, startOfEpoch } from "../key-facts.js";
import { type AuthorityFlags, addAuthorityOptions, openAuthority, openLedger } from "../open-authority.js";
import { note, Progress, printResult, type Terminal, visible } from "../terminal.js";

interface Flags extends AuthorityFlags, NameFlags {
  readonly out: string;
  readonly role: Terms["role"];
  readonly validFor?: number;
  readonly overwrite?: boolean;
  readonly skipRevoked?: boolean;
  readonly dryRun?: boolean;
  readonly threads?: number;
  readonly json?: boolean;
}

/** For fewer names, starting a thread costs more than it saves. */
const NAMES_PER_THREAD = 4;
const MAX_LISTED = 20;
const EXAMPLES = `
A gateway that is to renew itself needs --role both, since it reaches the authority's service as a client.
After an interruption, run the same command again.

Examples:
  itls issue --authority authority.json gateway --role both --out keys
  itls issue --authority authority.json sensor-17 sensor-18 --valid-for 90d --out keys
  itls issue --authority authority.json --from devices.csv --out keys
  itls issue --authority authority.json --from assets.tsv --column "Serial number" --out keys --dry-run`;

function termsOf(authority: Authority, { role, validFor }: Flags): Terms {
  const terms = { role, validFor, nowMs: Date.now() };
  try {
    shapeOf(authority, terms);
  } catch (error) {
    throw invalidArgument(describe(error).replace("validFor", "--valid-for"));
  }
  return terms;
}

function report({ authority, terms }: Run, items: readonly Item[], flags: Flags, terminal: Terminal): void {
  const { out, role, dryRun = false } = flags;
  const [masterKey] = authority.masterKeys();
  const present = masterKey.authority;
  const [lastClient = 0, lastServer = lastClient] = ROLES.map((each) =>
    planOf(authority, terms)(masterKey, each).at(-1),
  );
  // A gateway's credential expires when it stops serving, which is before its client keys end.
  const clientOnlyEpochs = Math.max(0, lastClient - lastServer);
  const credentials = items.map(({ name, file, status, lastEpoch }) =>
    status === "revoked"
      ? { name, status }
      : {
          name,
          status,
          file: join(out, file),
          expiresAt: startOfEpoch(present, lastEpoch - clientOnlyEpochs + 1),
        },
  );
  const count = (status: Item["status"]): number => items.filter((item) => item.status === status).length;
  const counts = {
    issued: count("issued"),
    replaced: count("replaced"),
    kept: count("kept"),
    revoked: count("revoked"),
  };
  const [end] = credentials.flatMap(({ expiresAt }) => expiresAt ?? []).sort();
  const listed = dryRun || items.length <= MAX_LISTED ? credentials : [];
  const lines = [
    ...listed.map(
      ({ name, status, file }) =>
        `${visible(name)}  ${file ?? ""}${status === "issued" ? "" : ` (${status})`}`,
    ),
    `${dryRun ? "Would issue" : "Issued"} ${counted(counts.issued + counts.replaced, "credential")} (${role}) in ${out}.`,
    counts.replaced > 0 && `Of those, ${counts.replaced} replaced an earlier one.`,
    counts.kept > 0 && `Kept ${counts.kept} from an earlier run.`,
    counts.revoked > 0 && `Skipped ${counted(counts.revoked, "revoked name")}.`,
    end &&
      `Valid until ${end}${clientOnlyEpochs > 0 ? ` as a server, and until ${startOfEpoch(present, lastClient + 1)} as a client` : ""}.`,
  ];
  const result = { domain: authority.domain, role, out, dryRun, ...counts, credentials };
  printResult(terminal, flags, result, lines.filter(Boolean).join("\n"));
}

async function issue(names: string[], flags: Flags, terminal: Terminal): Promise<void> {
  if (flags.out === "") {
    throw invalidArgument("--out must name a folder.");
  }
  const entries = await entriesOf(names, flags, terminal);
  const { authority } = await openAuthority(flags, terminal);
  const terms = termsOf(authority, flags);
  const threads = Math.min(
    flags.threads ?? availableParallelism(),
    Math.ceil(entries.length / NAMES_PER_THREAD),
  );
  const run: Run = {
    authority,
    authorityPath: flags.authority,
    terms,
    ledger: await openLedger(flags, terminal, authority),
    folder: await Folder.read(flags.out),
    pool: new Pool(authority, terms, threads),
    progress: new Progress(terminal),
    overwrite: flags.overwrite ?? false,
    skipRevoked: flags.skipRevoked ?? false,
  };
  let items: Item[];
  try {
    items = await decide(run, entries);
    if (!flags.dryRun) {
      await holdingSignals(async (stopping) => {
        const left = await write(run, items, stopping);
        if (left > 0) {
          run.progress.end();
          note(terminal, `Stopped with ${left} still to issue. Run the same command again to go on.`);
          throw new ItlsError("aborted", "The run was interrupted.");
        }
      });
    }
  } finally {
    run.progress.end();
    await run.pool.close();
  }
  report(run, items, flags, terminal);
}

export function addIssue(program: Command, terminal: Terminal): void {
  addListOptions(addGrantOptions(addAuthorityOptions(program.command("issue"))))
    .argument("[names...]")
    .description("write a credential file for each name")
    .requiredOption("--out <folder>", "where the files go")
    .option(
      "--overwrite",
      "replace a name's credential that has other epochs, roles, generation or authority",
    )
    .option("--skip-revoked", "leave out revoked names, where the default is to stop")
    .option("--dry-run", "check everything and list the names, but write nothing")
    .option("--threads <count>", "(default: one for each core)", integerFrom(1, 256))
    .option("--json", "print JSON, with each name's file")
    .addHelpText("after", EXAMPLES)
    .action((names: string[], flags: Flags) => issue(names, flags, terminal));
}
