import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Command } from "commander";
import { ItlsError, invalidArgument } from "../../errors.js";
import { issuance, type Ledger } from "../../fleet/ledger.js";
import type { LogEvent } from "../../fleet/log-entry.js";
import { checkCanWriteIn, fileFailure, readInputFile, writeSecretFile } from "../../fleet/secret-file.js";
import { grantToken, tokenFor } from "../../fleet/tokens.js";
import type { Authority } from "../../keys/authority.js";
import { givenName, type Holder, wireName } from "../../keys/name.js";
import { checkRevocation } from "../../keys/revocation.js";
import { readToken } from "../../keys/token.js";
import { decodeText } from "../../util/text.js";
import { duration } from "../arguments.js";
import { holdingSignals } from "../interruption.js";
import { fileNameOf, tokenFileNameOf } from "../issue/file-name.js";
import { examine } from "../issue/issuer.js";
import { type AuthorityFlags, addAuthorityOptions, openAuthority, openLedger } from "../open-authority.js";
import { addRevokingOptions, checkKnown, type RevokingFlags, tellStore } from "../revoking.js";
import { printResult, type Terminal, visible } from "../terminal.js";

interface Flags extends AuthorityFlags, RevokingFlags {
  readonly out: string;
  readonly validFor?: number;
  readonly token?: boolean;
  readonly expiresIn?: number;
}

/** A credential or a token, made but not yet logged or written. */
interface Replacement {
  readonly event: LogEvent;
  readonly text: string;
  readonly expiresAt: Date | null;
}

const EXAMPLES = `
Every key that the name has had so far is revoked for ever, and the name is given its next generation.
After an interruption, run the same command again.

Examples:
  itls replace --authority authority.json sensor-17 --out keys --reason stolen
  itls replace --authority authority.json sensor-17 --out tokens --token`;

/** One above all that have been given or revoked. A gateway may have revoked one that was issued elsewhere. */
function nextGeneration(ledger: Ledger, domain: string, name: string): number {
  const revoked = ledger.revocations
    .of({ domain, name })
    .map(({ lastGeneration }) => Number(lastGeneration) || 0);
  return revoked.reduce((a, b) => Math.max(a, b), ledger.generationOf(name)) + 1;
}

async function holderOfFile(path: string, domain: string, isToken: boolean): Promise<string | undefined> {
  if (!isToken) {
    const found = await examine(path);
    return found?.domain === domain ? found.name : undefined;
  }
  const text = decodeText(await readInputFile(path, "file"));
  try {
    return readToken(text).name;
  } catch {
    return undefined;
  }
}

async function prepare(
  authority: Authority,
  holder: Holder,
  validFor: number | undefined,
  flags: Flags,
): Promise<Replacement> {
  if (flags.token) {
    const event = grantToken(authority, holder, { validFor, expiresIn: flags.expiresIn }, Date.now());
    const { token, expiresAt } = tokenFor(authority, event);
    return { event, text: `${token}\n`, expiresAt };
  }
  const grant = { ...holder, role: "client", validFor } as const;
  const plan = authority.plan(grant);
  const credential = await authority.extract(holder, plan);
  const text = credential.export();
  credential.destroy();
  return { event: issuance("issue", authority, grant, plan), text, expiresAt: credential.expiresAt };
}

async function replace(given: string, flags: Flags, terminal: Terminal): Promise<void> {
  const name = givenName(given, "The name").text;
  if (flags.out === "" || (flags.expiresIn !== undefined && !flags.token)) {
    throw invalidArgument(flags.out === "" ? "--out must name a folder." : "--expires-in goes with --token.");
  }
  const { authority } = await openAuthority(flags, terminal);
  const { domain } = authority;
  const ledger = await openLedger(flags, terminal, authority);
  checkKnown(ledger, [name], 'If it was issued elsewhere, add it with "itls log record".');
  if (ledger.serverNames.has(name)) {
    throw new ItlsError(
      "wrong-role",
      `${visible(name)} has a server key, and only a client can be replaced. Nothing was revoked. ` +
        'Run "itls revoke --until-rotation" and then "itls rotate", or revoke it and choose another name.',
    );
  }
  const holder = { name, generation: nextGeneration(ledger, domain, name) };
  // This throws if the name leaves no room for the generation.
  wireName(holder);
  ledger.checkIssuable(authority, holder, Date.now());

  const file = join(flags.out, flags.token ? tokenFileNameOf(name) : fileNameOf(name));
  await mkdir(flags.out, { recursive: true, mode: 0o700 }).catch(fileFailure(`make the folder ${flags.out}`));
  await checkCanWriteIn(file);
  const overwrite = existsSync(file);
  if (overwrite && (await holderOfFile(file, domain, flags.token ?? false)) !== name) {
    throw new ItlsError(
      "file-exists",
      `${file} is not of ${visible(name)}. Move it away. Nothing was revoked.`,
    );
  }
  const validFor = flags.validFor ?? ledger.validityOf(name, "client");
  const { event, text, expiresAt } = await prepare(authority, holder, validFor, flags);

  // The revocation goes first, in the same write. Wherever this stops, the old keys are dead before new ones exist,
  // and another run only revokes a generation that nobody was given.
  const revocation = checkRevocation({ domain, name, lastGeneration: holder.generation - 1 });
  await holdingSignals(async () => {
    await ledger.log.append([{ event: "revoke", revocation, reason: flags.reason }, event]);
    await ledger.update();
    ledger.checkIssuable(authority, holder, Date.now());
    await writeSecretFile(file, text, { overwrite });
  });
  await tellStore(flags, [revocation], `Run this again, and use only the ${file} that it writes then.`);
  const lines = [
    `Revoked ${visible(name)} through generation ${revocation.lastGeneration}, for ever.`,
    `Wrote ${flags.token ? "a token for" : "the credential of"} generation ${holder.generation} to ${file}` +
      `${expiresAt === null ? "" : `, valid until ${expiresAt.toISOString()}`}.`,
  ];
  printResult(terminal, flags, { domain, ...holder, file, expiresAt }, lines.join("\n"));
}

export function addReplace(program: Command, terminal: Terminal): void {
  const command = addAuthorityOptions(program.command("replace"))
    .description("revoke a lost or stolen device, and give its name new keys")
    .argument("<name>")
    .requiredOption("--out <folder>", "where the file goes; one of that name's is replaced")
    .option("--valid-for <time>", "such as 90d (default: as the name was last issued)", duration())
    .option("--token", "write an enrolment token, and no credential")
    .option("--expires-in <time>", "of the token (default: 7d)", duration());
  addRevokingOptions(command)
    .addHelpText("after", EXAMPLES)
    .action((name: string, flags: Flags) => replace(name, flags, terminal));
}
