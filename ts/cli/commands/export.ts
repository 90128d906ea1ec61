import { realpath } from "node:fs/promises";
import { type Command, InvalidArgumentError } from "commander";
import { invalidArgument } from "../../errors.js";
import { writeSecretFile } from "../../fleet/secret-file.js";
import { compactCredential } from "../../keys/compact.js";
import { ignore } from "../../util/async.js";
import { readCredential } from "../key-files.js";
import { labelled, printResult, type Terminal, visible } from "../terminal.js";

interface Flags {
  readonly out: string;
  readonly cArray?: string;
  readonly overwrite?: boolean;
  readonly json?: boolean;
}

const BYTES_IN_A_LINE = 16;
const EXAMPLES = `
The output holds the private keys, as the credential does.

Examples:
  itls export sensor-17.json --out sensor-17.bin
  itls export sensor-17.json --c-array CREDENTIAL --out credential.h`;

function identifier(text: string): string {
  if (!/^[A-Za-z_]\w*$/.test(text)) {
    throw new InvalidArgumentError("It must be a C identifier: letters, digits and _, with no digit first.");
  }
  return text;
}

// The device's name stays out of the comment, where it could be taken for code.
function cArray(name: string, bytes: Uint8Array): string {
  const lines = ["// A compact iTLS credential. It holds private keys, so keep it out of version control."];
  lines.push("#include <stdint.h>", "", `static const uint8_t ${name}[${bytes.length}] = {`);
  for (let at = 0; at < bytes.length; at += BYTES_IN_A_LINE) {
    const row = Array.from(bytes.subarray(at, at + BYTES_IN_A_LINE), (byte) =>
      byte.toString(16).padStart(2, "0"),
    );
    lines.push(`    0x${row.join(", 0x")},`);
  }
  return `${lines.join("\n")}\n};\n`;
}

export function addExport(program: Command, terminal: Terminal): void {
  program
    .command("export")
    .description("write a credential in the compact form that a C device reads")
    .argument("<credential>", "a credential file")
    .requiredOption("--out <file>", "to write")
    .option(
      "--c-array <name>",
      "write a C header with an array of this name, in place of the binary",
      identifier,
    )
    .option("--overwrite", "replace the file if it exists")
    .option("--json", "print JSON")
    .addHelpText("after", EXAMPLES)
    .action(async (path: string, flags: Flags) => {
      const credential = await readCredential(path);
      if ((await realpath(flags.out).catch(ignore)) === (await realpath(path).catch(() => path))) {
        throw invalidArgument("--out must not be the credential itself, which only C could then read.");
      }
      const bytes = compactCredential(credential);
      const output = flags.cArray === undefined ? bytes : cArray(flags.cArray, bytes);
      await writeSecretFile(flags.out, output, { overwrite: flags.overwrite });
      const { name, expiresAt } = credential;
      const lines = {
        Name: visible(name),
        Expires: expiresAt?.toISOString() ?? "never",
        Bytes: bytes.length,
        File: flags.out,
      };
      printResult(terminal, flags, { name, expiresAt, size: bytes.length, file: flags.out }, labelled(lines));
    });
}
