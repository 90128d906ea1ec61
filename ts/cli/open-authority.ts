import type { Command } from "commander";
import { decodeAuthority, publicPartOf } from "../fleet/authority-file.js";
import { Ledger, lineOf } from "../fleet/ledger.js";
import { FleetLog } from "../fleet/log.js";
import { authorityId } from "../fleet/log-entry.js";
import { markBeside } from "../fleet/log-marks.js";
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

/** Its second mark is beside the authority file, and so notices an older copy at any path. */
export function logOf(flags: AuthorityFlags): FleetLog {
  return new FleetLog(logPathOf(flags), { mark: markBeside(flags.authority) });
}

/** Stops unless the log is there, whole, and this authority's. */
export async function openLedger(
  flags: AuthorityFlags,
  terminal: Terminal,
  opened?: Authority,
): Promise<Ledger> {
  const { authority, hasLog } = await publicPartOf(await readInputFile(flags.authority, "authority file"));
  const ledger = Ledger.of(logOf(flags), authority);
  if (hasLog) {
    await ledger.update();
    if (!ledger.isOf(authority)) {
      throw ledger.notOwnedBy(authority);
    }
    return ledger;
  }
  // Only the master secret's file lists its predecessors, so a rotation that a program made costs one passphrase.
  const line = async () => lineOf(opened ?? (await openAuthority(flags, terminal)).authority);
  if (await ledger.bind(authority, line)) {
    note(terminal, `The log ${logPathOf(flags)} now belongs to the authority ${authorityId(authority)}.`);
  }
  return ledger;
}
