// NAME... or --from LIST, for any command that takes many names.
import { buffer } from "node:stream/consumers";
import { type Command, InvalidArgumentError, Option } from "commander";
import iconv from "iconv-lite";
import { ROLES } from "../../engine/abi.js";
import { invalidArgument } from "../../errors.js";
import { readInputFile } from "../../fleet/secret-file.js";
import { duration } from "../arguments.js";
import { note, type Terminal } from "../terminal.js";
import type { ListOptions } from "./device-list.js";
import { checkNames, type Entry } from "./names.js";
import { Problems } from "./problems.js";

export interface NameFlags extends ListOptions {
  readonly from?: string;
}

function delimiter(text: string): string {
  if (!/^([^"\r\n]|tab|\\t)$/.test(text)) {
    throw new InvalidArgumentError('It must be one character, or "tab".');
  }
  return text.length > 1 ? "\t" : text;
}

function encoding(text: string): string {
  if (!iconv.encodingExists(text)) {
    throw new InvalidArgumentError("It must be the name of an encoding, such as windows-1251 or macintosh.");
  }
  return text;
}

export async function entriesOf(
  names: readonly string[],
  flags: NameFlags,
  terminal: Terminal,
): Promise<Entry[]> {
  const { from } = flags;
  if ((from === undefined) === (names.length === 0)) {
    throw invalidArgument("Give either names or --from with a list.");
  }
  if (from !== undefined) {
    const bytes = await (from === "-" ? buffer(terminal.stdin) : readInputFile(from, "list"));
    // Imported late, as saved-text.ts asks.
    const { readDeviceList } = await import("./device-list.js");
    const { entries, notes } = readDeviceList(bytes, from === "-" ? "on standard input" : from, flags);
    for (const text of notes) {
      note(terminal, text);
    }
    return entries;
  }
  if ((flags.column ?? flags.delimiter ?? flags.encoding) !== undefined || flags.header === false) {
    throw invalidArgument("--column, --no-header, --delimiter and --encoding go with --from.");
  }
  const problems = new Problems();
  const entries = checkNames(
    names.map((name, i) => ({ name, place: `name ${i + 1}` })),
    problems,
  );
  problems.throwIfAny("invalid-argument", "The names need mending.");
  return entries;
}

export function addListOptions(command: Command): Command {
  return command
    .optionsGroup("Device list:")
    .option("--from <list>", "CSV, TSV, JSON, JSON Lines or one name a line; - for standard input")
    .option("--column <heading>", "the column or member that holds the names (default: name)")
    .addOption(new Option("--no-header", "every line is a name, the first too").conflicts("column"))
    .option(
      "--delimiter <character>",
      "(default: tab, semicolon, comma or |, as the header has it)",
      delimiter,
    )
    .option("--encoding <name>", "(default: UTF-8, UTF-16 or Windows-1252, as the list has it)", encoding)
    .optionsGroup("Options:");
}

/** --valid-for gives seconds. */
export function addGrantOptions(command: Command): Command {
  return command
    .addOption(
      new Option("--role <role>", "what the keys are for").choices([...ROLES, "both"]).default("client"),
    )
    .option(
      "--valid-for <time>",
      "such as 90d (default: 1y for a client, this epoch and the next for a server)",
      duration(),
    );
}
