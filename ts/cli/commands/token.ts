import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Command } from "commander";
import { checkCanCreate, fileFailure, writeSecretFile } from "../../fleet/secret-file.js";
import { logTokens, type TokenOptions } from "../../fleet/tokens.js";
import { duration } from "../arguments.js";
import { addGrantOptions, addListOptions, entriesOf, type NameFlags } from "../issue/entries.js";
import { tokenFileNameOf } from "../issue/file-name.js";
import { counted } from "../key-facts.js";
import { type AuthorityFlags, addAuthorityOptions, openAuthority, openLedger } from "../open-authority.js";
import { Progress, printResult, type Terminal, visible } from "../terminal.js";

interface Flags extends AuthorityFlags, NameFlags, Pick<TokenOptions, "role" | "validFor" | "expiresIn"> {
  readonly out?: string;
  readonly overwrite?: boolean;
  readonly cancel?: boolean;
  readonly json?: boolean;
}

const EXAMPLES = `
A token is a secret: whoever shows it first to itls service gets that name's credential.

Examples:
  itls token --authority authority.json sensor-17
  itls token --authority authority.json gateway --role both --expires-in 1h --out tokens
  itls token --authority authority.json --from devices.csv --expires-in 90d --out tokens
  itls token --authority authority.json sensor-17 --cancel`;

async function cancel(names: readonly string[], flags: Flags, terminal: Terminal): Promise<void> {
  const ledger = await openLedger(flags, terminal);
  const tokens = names.flatMap((name) => ledger.tokensOf(name));
  await ledger.log.append(tokens.map((token) => ({ event: "token-used", token, cancelled: true })));
  await ledger.update();
  const issued = names.filter((name) => ledger.lastEpochOf(name) !== undefined);
  const lines = issued.map(
    (name) => `${visible(name)} has been given a credential. If that went astray, revoke it.`,
  );
  printResult(
    terminal,
    flags,
    { cancelled: tokens.length, issued },
    [`Cancelled ${counted(tokens.length, "token")}.`, ...lines].join("\n"),
  );
}

async function token(given: string[], flags: Flags, terminal: Terminal): Promise<void> {
  const { out, overwrite, role, validFor, expiresIn } = flags;
  const names = (await entriesOf(given, flags, terminal)).map(({ name }) => name);
  if (flags.cancel) {
    return cancel(names, flags, terminal);
  }
  const { authority } = await openAuthority(flags, terminal);
  const ledger = await openLedger(flags, terminal, authority);
  const fileOf = (name: string): string => join(out ?? "", tokenFileNameOf(name));
  if (out !== undefined) {
    await mkdir(out, { recursive: true, mode: 0o700 }).catch(fileFailure(`make the folder ${out}`));
    for (const name of overwrite ? [] : names) {
      await checkCanCreate(fileOf(name));
    }
  }
  const tokens = await logTokens(authority, ledger, names, { role, validFor, expiresIn });
  if (out === undefined) {
    const lines = tokens.map(({ name, token }) =>
      tokens.length === 1 ? token : `${token}  ${visible(name)}`,
    );
    return printResult(terminal, flags, { tokens }, lines.join("\n"));
  }
  const progress = new Progress(terminal);
  try {
    for (const [index, { name, token }] of tokens.entries()) {
      progress.show(`${index} of ${tokens.length} written`);
      await writeSecretFile(fileOf(name), `${token}\n`, { overwrite });
    }
  } finally {
    progress.end();
  }
  const files = tokens.map(({ name, expiresAt }) => ({ name, file: fileOf(name), expiresAt }));
  const text = `Wrote ${counted(tokens.length, "token")} in ${out}, good until ${tokens[0]?.expiresAt.toISOString()}.`;
  printResult(terminal, flags, { tokens: files }, text);
}

export function addToken(program: Command, terminal: Terminal): void {
  const command = addAuthorityOptions(program.command("token"))
    .description("make a one-time enrolment token for each name")
    .argument("[names...]")
    .option("--expires-in <time>", "of the token (default: 7d)", duration())
    .option("--out <folder>", "write a .token file for each name, and print none")
    .option("--overwrite", "replace those files; the tokens in them stay good")
    .option("--cancel", "void the names' unused tokens, and make none")
    .option("--json", "print JSON");
  addListOptions(addGrantOptions(command))
    .addHelpText("after", EXAMPLES)
    .action((names: string[], flags: Flags) => token(names, flags, terminal));
}
