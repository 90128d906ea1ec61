import type { Command } from "commander";
import { decodeAuthority } from "../fleet/authority-file.js";
import { readInputFile } from "../fleet/secret-file.js";
import type { Authority } from "../keys/authority.js";
import { existingPassphrase, usualSource } from "./passphrase.js";
import type { Terminal } from "./terminal.js";

export interface AuthorityFlags {
  readonly authority: string;
  readonly passphraseFile?: string;
  readonly log?: string;
}

export interface OpenAuthority {
  readonly authority: Authority;
  /** Null if the file is not encrypted. */
  readonly passphrase: string | null;
  /** The file as it was read. */
  readonly bytes: Uint8Array;
}

export function addPassphraseOption(command: Command): Command {
  return command.option(
    "--passphrase-file <file>",
    "holds the passphrase (default: ITLS_PASSPHRASE, or else a prompt)",
  );
}

export function addAuthorityOptions(command: Command): Command {
  command.requiredOption("--authority <file>", "the authority file");
  return addPassphraseOption(command).option(
    "--log <file>",
    "the authority's log (default: the authority file's path with .log added)",
  );
}

export function logPathOf(flags: AuthorityFlags): string {
  return flags.log ?? `${flags.authority}.log`;
}

export async function openAuthority(flags: AuthorityFlags, terminal: Terminal): Promise<OpenAuthority> {
  const bytes = await readInputFile(flags.authority, "authority file");
  let passphrase: string | null = null;
  const authority = await decodeAuthority(bytes, async () => {
    passphrase = await existingPassphrase(usualSource(flags.passphraseFile), terminal, flags.authority);
    return passphrase;
  });
  return { authority, passphrase, bytes };
}
