// A passphrase is never an argument, which other users can read in the list of processes.
import { createInterface } from "node:readline";
import { ItlsError, invalidArgument } from "../errors.js";
import { normalPassphrase } from "../fleet/authority-file.js";
import { readInputFile } from "../fleet/secret-file.js";
import type { Terminal } from "./terminal.js";

/** Where a passphrase is looked for, in this order, before the terminal is asked. */
export interface PassphraseSource {
  readonly flag: string;
  readonly file: string | undefined;
  readonly variable: string;
}

export function usualSource(file: string | undefined): PassphraseSource {
  return { flag: "--passphrase-file", file, variable: "ITLS_PASSPHRASE" };
}

async function fromFile(path: string): Promise<string> {
  const { decodeSaved } = await import("./saved-text.js");
  const saved = decodeSaved(await readInputFile(path, "passphrase file"));
  const text = saved.text.trim();
  // One line is too short to show the byte order of UTF-16 that has no mark.
  if (text === "" || /[\r\n\0\ufffd]/.test(text) || saved.guess?.startsWith("utf-16")) {
    throw invalidArgument(`The passphrase file ${path} must hold one line of text. Save it as UTF-8.`);
  }
  return text;
}

async function prompt({ stdin, stderr }: Terminal, questions: readonly string[]): Promise<string[]> {
  // With no output, readline edits the line in raw mode and echoes nothing. Ctrl-C and Ctrl-D close it.
  const reader = createInterface({ input: stdin, terminal: true, historySize: 0 });
  const lines = reader[Symbol.asyncIterator]();
  const answers: string[] = [];
  try {
    for (const question of questions) {
      stderr.write(question);
      const { done, value } = await lines.next();
      stderr.write("\n");
      if (done) {
        throw new ItlsError("aborted", "No passphrase was given. Nothing has changed.");
      }
      answers.push(normalPassphrase(value));
    }
    return answers;
  } finally {
    reader.close();
  }
}

async function obtain(source: PassphraseSource, terminal: Terminal, questions: string[]): Promise<string> {
  const given = source.file === undefined ? terminal.env[source.variable] : await fromFile(source.file);
  if (given) {
    return given;
  }
  if (!terminal.stdin.isTTY) {
    throw invalidArgument(
      `A passphrase is needed, and there is no terminal to ask at. Use ${source.flag}, or set ${source.variable}.`,
    );
  }
  const answers = await prompt(terminal, questions);
  if (new Set(answers).size > 1) {
    throw new ItlsError("wrong-passphrase", "The two passphrases differ. Nothing has changed.");
  }
  return answers[0] as string;
}

export function existingPassphrase(source: PassphraseSource, terminal: Terminal, path: string) {
  return obtain(source, terminal, [`Passphrase of ${path}: `]);
}

export function newPassphrase(source: PassphraseSource, terminal: Terminal, path: string) {
  return obtain(source, terminal, [`New passphrase for ${path}: `, "The same again: "]);
}
