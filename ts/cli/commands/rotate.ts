import type { Command } from "commander";
import { ItlsError } from "../../errors.js";
import { encodeAuthority } from "../../fleet/authority-file.js";
import { authorityId } from "../../fleet/log-entry.js";
import { replaceSecretFile } from "../../fleet/secret-file.js";
import type { MasterKey } from "../../keys/authority.js";
import { MAX_PREDECESSORS } from "../../keys/credential.js";
import { duration } from "../arguments.js";
import { holdingSignals } from "../interruption.js";
import { authorityFacts, authorityLines } from "../key-facts.js";
import { type AuthorityFlags, addAuthorityOptions, openAuthority, openLedger } from "../open-authority.js";
import { labelled, printResult, type Terminal } from "../terminal.js";

interface Flags extends AuthorityFlags {
  readonly overlap?: number;
  readonly compromised?: boolean;
  readonly dropOldest?: boolean;
  readonly json?: boolean;
}

const EXAMPLES = `
Examples:
  itls rotate --authority authority.json
  itls rotate --authority authority.json --overlap 90d
  itls rotate --authority authority.json --compromised`;

async function rotate(flags: Flags, terminal: Terminal): Promise<void> {
  const { authority: file, overlap, compromised = false } = flags;
  const { authority, passphrase, bytes } = await openAuthority(flags, terminal);
  const oldest = authority.masterKeys()[MAX_PREDECESSORS];
  if (oldest?.master !== undefined && !compromised && !flags.dropOldest) {
    throw new ItlsError(
      "invalid-state",
      `An authority keeps ${MAX_PREDECESSORS} earlier secrets. Give --drop-oldest to drop that of ` +
        `${authorityId(oldest.authority)}, whose credentials can then no longer be renewed.`,
    );
  }
  const { log } = await openLedger(flags, terminal, authority);
  const successor = await authority.rotate({ overlap, compromised });
  const [{ authority: present }, last] = successor.masterKeys() as [MasterKey, MasterKey];
  const change = {
    predecessor: authorityId(last.authority),
    overlapEndsAt: new Date(last.overlapEndMs).toISOString(),
    compromised,
  };
  const text = await encodeAuthority(successor, passphrase, true);
  const record = () => log.append([{ event: "rotate", authority: authorityId(present), ...change }]);
  await holdingSignals(() => replaceSecretFile(file, bytes, text, record));
  const fate = compromised ? "whose secret is dropped" : `with an overlap until ${change.overlapEndsAt}`;
  const lines = labelled({
    File: file,
    ...authorityLines(present),
    Replaces: `${change.predecessor}, ${fate}`,
  });
  const advice = compromised
    ? "Back up the file again, and issue every credential anew: the old ones cannot be renewed."
    : "Back up the file again, and renew the gateways' credentials first.";
  printResult(terminal, flags, { file, ...authorityFacts(present), ...change }, `${lines}\n\n${advice}`);
}

export function addRotate(program: Command, terminal: Terminal): void {
  addAuthorityOptions(program.command("rotate"))
    .description("give the authority a new master secret, and keep the old one for an overlap")
    .option(
      "--overlap <time>",
      "how long new credentials also get keys of the old secret (default: 30d)",
      duration({ orNone: true }),
    )
    .option("--compromised", "drop every old secret: no overlap, and no renewal of what they issued")
    .option("--drop-oldest", `make room when the file has ${MAX_PREDECESSORS} earlier secrets`)
    .option("--json", "print JSON")
    .addHelpText("after", EXAMPLES)
    .action((flags: Flags) => rotate(flags, terminal));
}
