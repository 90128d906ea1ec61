import type { Command } from "commander";
import { ItlsError, invalidArgument } from "../../errors.js";
import { publicPartOf } from "../../fleet/authority-file.js";
import { lineOf } from "../../fleet/ledger.js";
import { authorityId, type Issuance, type LogEntry } from "../../fleet/log-entry.js";
import { type RecordOptions, recordOf } from "../../fleet/records.js";
import { readInputFile } from "../../fleet/secret-file.js";
import type { PublicAuthority } from "../../keys/params.js";
import { addGrantOptions, addListOptions, entriesOf, type NameFlags } from "../issue/entries.js";
import { counted } from "../key-facts.js";
import { readCredential } from "../key-files.js";
import {
  type AuthorityFlags,
  addAuthorityOptions,
  logOf,
  logPathOf,
  openAuthority,
  openLedger,
  readPublicAuthority,
} from "../open-authority.js";
import { Progress, printResult, type Terminal } from "../terminal.js";

interface Flags extends AuthorityFlags, NameFlags, RecordOptions {
  readonly name?: string[];
  readonly json?: boolean;
}

const START_EXAMPLES = `
Examples:
  itls log start --authority authority.json`;

const RECORD_EXAMPLES = `
The service renews only what the log shows as issued. This takes back no revocation.

Examples:
  itls log record --authority authority.json keys/*.json
  itls log record --authority authority.json --name sensor-17 sensor-18
  itls log record --authority authority.json --from devices.csv --valid-for 90d`;

const RECOVER_EXAMPLES = `
Use this only if the whole log cannot be put back: the revocations that it has lost may no longer hold.
First put the newest copy in its place. Leave the service running, so that it writes back what it remembers.

Examples:
  itls log recover --authority authority.json`;

async function start(flags: Flags, terminal: Terminal): Promise<void> {
  const { hasLog } = await publicPartOf(await readInputFile(flags.authority, "authority file"));
  if (!hasLog) {
    await logOf(flags).append([]);
  }
  await openLedger(flags, terminal).catch((cause) => {
    const message =
      'This authority has had a log. Give it with --log or put it back. If it is lost, run "itls log recover".';
    throw hasLog ? new ItlsError("file-failed", message, { cause }) : cause;
  });
  printResult(terminal, flags, { log: logPathOf(flags) }, `The log ${logPathOf(flags)} is ready.`);
}

async function record(files: string[], flags: Flags, terminal: Terminal): Promise<void> {
  const byName = flags.name !== undefined || flags.from !== undefined;
  if (byName === files.length > 0) {
    throw invalidArgument("Give either credential files, or names with --name or --from.");
  }
  const names = byName ? await entriesOf(flags.name ?? [], flags, terminal) : [];
  const owner = await readPublicAuthority(flags.authority);
  const ledger = await openLedger(flags, terminal);
  let line: PublicAuthority[] | undefined;
  const isOwn = (authority: PublicAuthority): boolean =>
    (line ?? [owner]).some(({ params }) => params === authority.params);
  const entries: Issuance[] = names.map(({ name }) => recordOf(name, owner, isOwn, flags));
  const progress = new Progress(terminal);
  try {
    for (const [index, file] of files.entries()) {
      progress.show(`checked ${index} of ${files.length}`);
      const credential = await readCredential(file);
      if (credential.domain === owner.domain && credential.authority !== owner.params) {
        // Only the master secret's file lists its predecessors.
        line ??= lineOf((await openAuthority(flags, terminal)).authority);
      }
      entries.push(recordOf(credential, owner, isOwn, flags));
      credential.destroy();
    }
  } finally {
    progress.end();
  }
  await ledger.log.append(entries);
  const text = `Recorded ${counted(entries.length, "credential")} in ${logPathOf(flags)}.`;
  printResult(terminal, flags, { recorded: entries.map(({ name }) => name) }, text);
}

async function recover(flags: Flags, terminal: Terminal): Promise<void> {
  const authority = await readPublicAuthority(flags.authority);
  const log = logPathOf(flags);
  const isWhole = await openLedger(flags, terminal).then(
    () => true,
    (error) => (error.code === "file-failed" ? false : Promise.reject(error)),
  );
  if (isWhole) {
    return printResult(
      terminal,
      flags,
      { log, recovered: false },
      `The log ${log} is whole. Nothing was changed.`,
    );
  }
  let last: LogEntry | undefined;
  await logOf(flags).reset({ event: "recover", authority: authorityId(authority) }, (entry) => {
    last = entry;
  });
  const lines = [
    last === undefined
      ? `Started ${log} again, with nothing of what the lost log held.`
      : `Accepted ${log} as it is. Whatever was logged after ${last.time} is lost.`,
    "A running service writes back what it remembers. Otherwise, revoke again every name that was revoked since,",
    'and add the credentials that were issued since with "itls log record".',
  ];
  printResult(terminal, flags, { log, recovered: true, lostAfter: last?.time ?? null }, lines.join("\n"));
}

export function addLog(program: Command, terminal: Terminal): void {
  const group = program
    .command("log")
    .description("start the authority's log, record credentials made elsewhere, or recover from a loss")
    .addHelpText("after", RECORD_EXAMPLES);

  addAuthorityOptions(group.command("start"))
    .description("start a log for an authority that has never had one, such as one that a program made")
    .option("--json", "print JSON")
    .addHelpText("after", START_EXAMPLES)
    .action((flags: Flags) => start(flags, terminal));

  const recording = addAuthorityOptions(group.command("record"))
    .description("have the log show credentials that were made without it")
    .argument("[files...]", "credential files")
    .option("--name <names...>", "names whose files are not at hand")
    .option("--json", "print JSON");
  addListOptions(addGrantOptions(recording))
    .addHelpText("after", RECORD_EXAMPLES)
    .action((files: string[], flags: Flags) => record(files, flags, terminal));

  addAuthorityOptions(group.command("recover"))
    .description("go on with an older copy of the log, or with none")
    .option("--json", "print JSON")
    .addHelpText("after", RECOVER_EXAMPLES)
    .action((flags: Flags) => recover(flags, terminal));
}
