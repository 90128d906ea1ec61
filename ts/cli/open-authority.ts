import { existsSync } from "node:fs";
import type { Command } from "commander";
import { decodeAuthority, publicPartOf } from "../fleet/authority-file.js";
import { Ledger } from "../fleet/ledger.js";
import { FleetLog } from "../fleet/log.js";
import { readInputFile } from "../fleet/secret-file.js";
import type { Authority } from "../keys/authority.js";
import type { PublicAuthority } from "../keys/params.js";
import { existingPassphrase, usualSource } from "./passphrase.js";
import { note, type Terminal } from "./terminal.js";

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

export function addAuthorityFileOption(command: Command): Command {
  return command.requiredOption("--authority <file>", "the authority file");
}

export function addLogOption(command: Command): Command {
  return command.option(
    "--log <file>",
    "the authority's log (default: the authority file's path with .log added)",
  );
}

export function addAuthorityOptions(command: Command): Command {
  return addLogOption(addPassphraseOption(addAuthorityFileOption(command)));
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

/** Needs no passphrase. */
export async function readPublicAuthority(path: string): Promise<PublicAuthority> {
  return (await publicPartOf(await readInputFile(path, "authority file"))).authority;
}

/** An authority that the library made has no log until the first entry starts one. */
export async function openLedger(flags: AuthorityFlags, domain: string, terminal: Terminal): Promise<Ledger> {
  const ledger = new Ledger(new FleetLog(logPathOf(flags)), domain);
  if (existsSync(ledger.log.path)) {
    await ledger.update();
  } else {
    note(
      terminal,
      `There is no log at ${logPathOf(flags)}, so no earlier issue or revocation is known. ` +
        "This starts one. If the authority has a log elsewhere, give it with --log.",
    );
  }
  return ledger;
}
