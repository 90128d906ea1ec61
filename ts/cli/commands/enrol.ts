import { buffer } from "node:stream/consumers";
import type { Command } from "commander";
import { invalidArgument } from "../../errors.js";
import { checkCanCreate, readInputFile } from "../../fleet/secret-file.js";
import { enrol } from "../../node.js";
import { decodeText } from "../../util/text.js";
import { credentialSaver, printCredential } from "../key-files.js";
import { throughProxy } from "../proxy.js";
import { handshakeTimeoutOption, type TimeoutFlags } from "../slow-links.js";
import type { Terminal } from "../terminal.js";

interface Flags extends TimeoutFlags {
  readonly out: string;
  readonly tokenFile?: string;
  readonly overwrite?: boolean;
  readonly json?: boolean;
}

const EXAMPLES = `
A token is a secret, so it is never an argument. If the command fails, run it again: the token is spent only once
the file has been written.

Examples:
  itls enrol ws://10.0.0.2:4434 --token-file sensor-17.token --out credential.json
  ITLS_TOKEN=itls1... itls enrol ws://10.0.0.2:4434 --out credential.json`;

async function tokenOf({ tokenFile }: Flags, { env, stdin }: Terminal): Promise<string> {
  if (tokenFile !== undefined) {
    return decodeText(await (tokenFile === "-" ? buffer(stdin) : readInputFile(tokenFile, "token file")));
  }
  if (!env.ITLS_TOKEN) {
    throw invalidArgument("Give the token with --token-file, or in ITLS_TOKEN.");
  }
  return env.ITLS_TOKEN;
}

export function addEnrol(program: Command, terminal: Terminal): void {
  program
    .command("enrol")
    .alias("enroll")
    .description("fetch this device's credential with a one-time token")
    .argument("<url>", "of the authority service")
    .requiredOption("--out <file>", "where the credential goes")
    .option("--token-file <file>", "holds the token; - for standard input (default: ITLS_TOKEN)")
    .option("--overwrite", "replace the file if it exists")
    .option("--json", "print JSON")
    .addOption(handshakeTimeoutOption())
    .addHelpText("after", EXAMPLES)
    .action(async (url: string, flags: Flags) => {
      const { out, overwrite = false } = flags;
      const token = await tokenOf(flags, terminal);
      if (!overwrite) {
        await checkCanCreate(out);
      }
      const { target, webSocket } = await throughProxy(url);
      const credential = await enrol(target, {
        token,
        webSocket,
        handshakeTimeoutMs: flags.handshakeTimeout,
        save: credentialSaver(out, overwrite),
      });
      printCredential(terminal, flags, "enrolled", credential, out);
    });
}
