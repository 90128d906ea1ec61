import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { type Command, Option } from "commander";
import { invalidArgument } from "../../errors.js";
import { encodeAuthority, publicPartOf } from "../../fleet/authority-file.js";
import { FleetLog } from "../../fleet/log.js";
import { authorityId } from "../../fleet/log-entry.js";
import { checkCanCreate, fileFailure, replaceSecretFile, writeSecretFile } from "../../fleet/secret-file.js";
import { Authority } from "../../keys/authority.js";
import { ignore } from "../../util/async.js";
import { duration } from "../arguments.js";
import { holdingSignals } from "../interruption.js";
import { authorityFacts, authorityLines } from "../key-facts.js";
import {
  type AuthorityFlags,
  addAuthorityFileOption,
  addLogOption,
  addPassphraseOption,
  logOf,
  logPathOf,
  openAuthority,
  readPublicAuthority,
} from "../open-authority.js";
import { newPassphrase, usualSource } from "../passphrase.js";
import { labelled, note, printResult, type Terminal } from "../terminal.js";

interface Flags extends AuthorityFlags {
  readonly domain: string;
  readonly out: string;
  readonly epoch?: number;
  readonly newPassphraseFile?: string;
  readonly unencrypted?: boolean;
  readonly json?: boolean;
}

const CREATE_EXAMPLES = `
Examples:
  itls authority create --domain plant.example --out authority.json
  itls authority create --domain users.example --out users.json --epoch 1h --passphrase-file passphrase.txt`;

const PARAMS_EXAMPLES = `
Examples:
  itls authority params --authority authority.json > plant.params`;

const PASSPHRASE_EXAMPLES = `
Examples:
  itls authority passphrase --authority authority.json
  itls authority passphrase --authority authority.json --passphrase-file old.txt --new-passphrase-file new.txt`;

const unencrypted = (conflict: string): Option =>
  new Option("--unencrypted", "store the master secret in the clear").conflicts(conflict);

async function create(flags: Flags, terminal: Terminal): Promise<void> {
  const { domain, out: file } = flags;
  const log = logPathOf({ ...flags, authority: file });
  if (resolve(log) === resolve(file)) {
    throw invalidArgument("--out and --log must be two files.");
  }
  const authority = await Authority.create({ domain, epochSeconds: flags.epoch });
  await mkdir(dirname(file), { recursive: true, mode: 0o700 }).catch(
    fileFailure(`make the folder of ${file}`),
  );
  await checkCanCreate(file);
  const passphrase = flags.unencrypted
    ? null
    : await newPassphrase(usualSource(flags.passphraseFile), terminal, file);
  if (existsSync(log)) {
    // It may be shared with another authority, whose marks must not be reset over a loss.
    const kept = new FleetLog(log);
    if (!(await kept.isBlank())) {
      await kept.read(undefined, ignore);
    }
    note(terminal, `The log ${log} exists. It is kept, and what it revokes stays revoked.`);
  }
  const [{ authority: made }] = authority.masterKeys();
  const start = { event: "start", authority: authorityId(made) } as const;
  // Marks with no log are left from an authority that has been deleted.
  await logOf({ ...flags, authority: file }).reset(start);
  await writeSecretFile(file, await encodeAuthority(authority, passphrase, true));
  const encrypted = passphrase !== null;
  const lines = labelled({
    File: `${file} (${encrypted ? "" : "NOT "}encrypted)`,
    Log: log,
    ...authorityLines(made),
  });
  const advice = `Back up the file${encrypted ? ", its passphrase" : ""} and the log: nothing can make them again.`;
  printResult(terminal, flags, { file, log, encrypted, ...authorityFacts(made) }, `${lines}\n\n${advice}`);
}

async function printParams(flags: Flags, terminal: Terminal): Promise<void> {
  const authority = await readPublicAuthority(flags.authority);
  printResult(terminal, flags, authorityFacts(authority), authority.params);
}

async function changePassphrase(flags: Flags, terminal: Terminal): Promise<void> {
  const file = flags.authority;
  const { authority, bytes } = await openAuthority(flags, terminal);
  const source = {
    flag: "--new-passphrase-file",
    file: flags.newPassphraseFile,
    variable: "ITLS_NEW_PASSPHRASE",
  };
  const passphrase = flags.unencrypted ? null : await newPassphrase(source, terminal, file);
  const text = await encodeAuthority(authority, passphrase, (await publicPartOf(bytes)).hasLog);
  await holdingSignals(() => replaceSecretFile(file, bytes, text));
  const encrypted = passphrase !== null;
  const outcome = encrypted
    ? "has its new passphrase. Backups still open as they did."
    : "is NOT encrypted now.";
  printResult(terminal, flags, { file, encrypted }, `${file} ${outcome}`);
}

export function addAuthority(program: Command, terminal: Terminal): void {
  const group = program
    .command("authority")
    .description("create a domain's key authority, print its parameters or change its passphrase")
    .addHelpText("after", CREATE_EXAMPLES);

  const creating = group
    .command("create")
    .description("make a master secret, and start its log")
    .requiredOption("--domain <domain>", "the domain whose names it vouches for")
    .requiredOption("--out <file>", "the authority file to write")
    .option(
      "--epoch <time>",
      "how long each key lasts, or 0 for ever (default: 30d)",
      duration({ orNone: true }),
    );
  addLogOption(addPassphraseOption(creating))
    .addOption(unencrypted("passphraseFile"))
    .option("--json", "print JSON")
    .addHelpText("after", CREATE_EXAMPLES)
    .action((flags: Flags) => create(flags, terminal));

  addAuthorityFileOption(group.command("params"))
    .description("print the public parameters, with no passphrase")
    .option("--json", "print JSON")
    .addHelpText("after", PARAMS_EXAMPLES)
    .action((flags: Flags) => printParams(flags, terminal));

  addPassphraseOption(addAuthorityFileOption(group.command("passphrase")))
    .description("set, change or remove the passphrase")
    .option(
      "--new-passphrase-file <file>",
      "holds the new one (default: ITLS_NEW_PASSPHRASE, or else a prompt)",
    )
    .addOption(unencrypted("newPassphraseFile"))
    .option("--json", "print JSON")
    .addHelpText("after", PASSPHRASE_EXAMPLES)
    .action((flags: Flags) => changePassphrase(flags, terminal));
}
