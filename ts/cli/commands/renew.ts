import type { Command } from "commander";
import { type ItlsCredential, renew } from "../../node.js";
import { credentialSaver, printCredential, readCredential } from "../key-files.js";
import { throughProxy } from "../proxy.js";
import { handshakeTimeoutOption, type TimeoutFlags } from "../slow-links.js";
import type { Terminal } from "../terminal.js";

interface Flags extends TimeoutFlags {
  readonly credential: string;
  readonly force?: boolean;
  readonly json?: boolean;
}

const EXAMPLES = `
The service decides whether a renewal is due, so this can run daily, on a device with any clock. It also writes
the revoked gateways into the file, whose holder then refuses them.

Examples:
  itls renew ws://10.0.0.2:4434 --credential credential.json`;

/** The credential file, but for its revocations. */
function keysIn(credential: ItlsCredential): string {
  return JSON.stringify({ ...JSON.parse(credential.export()), revocations: undefined });
}

export function addRenew(program: Command, terminal: Terminal): void {
  program
    .command("renew")
    .description("replace a credential file with its renewal, if one is due")
    .argument("<url>", "of the authority service")
    .requiredOption("--credential <file>", "to renew")
    .option("--force", "renew even if it is not due")
    .option("--json", "print JSON")
    .addOption(handshakeTimeoutOption())
    .addHelpText("after", EXAMPLES)
    .action(async (url: string, flags: Flags) => {
      const credential = await readCredential(flags.credential);
      const { target, webSocket } = await throughProxy(url);
      const fresh = await renew(target, {
        credential,
        webSocket,
        handshakeTimeoutMs: flags.handshakeTimeout,
        force: flags.force,
      });
      if (fresh !== credential) {
        await credentialSaver(flags.credential)(fresh);
      }
      const isRenewed = flags.force || keysIn(fresh) !== keysIn(credential);
      printCredential(terminal, flags, isRenewed ? "renewed" : "not-due", fresh, flags.credential);
    });
}
