// Each report lists its members, so that no secret can come along with the rest of a file.
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import type { Command } from "commander";
import { ROLES } from "../../engine/abi.js";
import { ItlsError, invalidArgument } from "../../errors.js";
import { publicPartOf } from "../../fleet/authority-file.js";
import { authorityId, type Issuance, type LogEntry, type TokenGrant } from "../../fleet/log-entry.js";
import { LogFile } from "../../fleet/log-file.js";
import { fileFailure, readInputFile } from "../../fleet/secret-file.js";
import { Authority } from "../../keys/authority.js";
import { ItlsCredential, type KeySet, keysOf } from "../../keys/credential.js";
import { readToken } from "../../keys/token.js";
import { ignore } from "../../util/async.js";
import { decodeText } from "../../util/text.js";
import { authorityFacts, authorityLines, counted, startOfEpoch } from "../key-facts.js";
import { labelled, printResult, type Terminal, visible } from "../terminal.js";

interface Flags {
  readonly name?: string;
  readonly json?: boolean;
}

type Report = [facts: object, text: string];

const TOKEN = /^\s*itls\d+\./;
const EXAMPLES = `
Examples:
  itls inspect keys/sensor-17.json
  itls inspect authority.json --json
  itls inspect authority.json.log --name sensor-17
  itls inspect - < token.txt`;

function keyFacts({ authority, epochs }: KeySet) {
  return ROLES.filter((role) => epochs[role].length > 0).map((role) => {
    const [firstEpoch, lastEpoch] = [Math.min(...epochs[role]), Math.max(...epochs[role])];
    const [from, until] = [startOfEpoch(authority, firstEpoch), startOfEpoch(authority, lastEpoch + 1)];
    return { role, count: epochs[role].length, firstEpoch, lastEpoch, from, until };
  });
}

function keysText(keys: KeySet): string {
  const parts = keyFacts(keys).map(
    ({ role, count, firstEpoch, lastEpoch, until }) =>
      `${counted(count, `${role} key`)}${until ? `, epochs ${firstEpoch} to ${lastEpoch}, until ${until}` : ""}`,
  );
  return parts.join("; ") || "no keys";
}

function hasPassed(date: Date | null): boolean {
  return date !== null && date.getTime() <= Date.now();
}

async function credentialReport(bytes: Uint8Array): Promise<Report> {
  const credential = await ItlsCredential.import(bytes);
  const { name, generation, domain, roles, expiresAt, expiresAtByRole } = credential;
  const keys = keysOf(credential);
  const expired = hasPassed(expiresAt);
  const ends = Object.entries(expiresAtByRole).map(([role, date]) => [
    `${hasPassed(date) ? "EXPIRED" : "Expires"}${roles.length > 1 ? ` as a ${role}` : ""}`,
    date?.toISOString() ?? "never",
  ]);
  const factsOf = (each: KeySet) => ({ authority: authorityFacts(each.authority), keys: keyFacts(each) });
  const predecessors = keys.predecessors.map(factsOf);
  const text = labelled({
    Credential: visible(name),
    Generation: generation || undefined,
    Keys: keysText(keys),
    ...Object.fromEntries(ends.reverse()),
    ...authorityLines(keys.authority),
    Predecessors:
      keys.predecessors.map((each) => `${authorityId(each.authority)} (${keysText(each)})`).join(", ") ||
      undefined,
  });
  return [
    {
      kind: "credential",
      name,
      generation,
      domain,
      roles,
      expiresAt,
      expiresAtByRole,
      expired,
      ...factsOf(keys),
      predecessors,
    },
    text,
  ];
}

async function authorityReport(bytes: Uint8Array): Promise<Report> {
  const { authority, encrypted } = await publicPartOf(bytes);
  // An encrypted file hides its predecessors.
  const predecessors = encrypted ? undefined : (await Authority.import(bytes)).predecessors;
  const text = labelled({
    "Master secret": encrypted ? "encrypted" : "NOT encrypted",
    ...authorityLines(authority),
    Predecessors: predecessors?.length || undefined,
  });
  return [{ kind: "authority", encrypted, ...authorityFacts(authority), predecessors }, text];
}

function tokenReport(text: string): Report {
  const { id, name, authorityHash } = readToken(text);
  const hash = Buffer.from(authorityHash).toString("hex");
  return [
    { kind: "token", id, name, authorityHash: hash },
    labelled({ Token: id, Name: visible(name), Authority: hash.slice(0, 16) }),
  ];
}

function nameIn(entry: LogEntry): string | undefined {
  return entry.event === "revoke" ? entry.revocation?.name : (entry as { name?: string }).name;
}

function termOf(entry: Issuance | TokenGrant): string {
  if (entry.event === "token") {
    return `until ${entry.expiresAt}`;
  }
  return entry.lastEpoch === undefined
    ? "epochs unknown"
    : `epochs ${entry.firstEpoch ?? 0} to ${entry.lastEpoch}`;
}

function entryText(entry: LogEntry): string {
  const details = [visible(nameIn(entry))];
  if (entry.event === "revoke") {
    const { lastEpoch, lastGeneration = 0, authority } = entry.revocation;
    const unending = authority === undefined ? "for ever" : "under one master secret";
    details.push(lastEpoch === undefined ? unending : `through epoch ${lastEpoch}`);
    details.push(lastGeneration === "all" ? "in every generation" : `through generation ${lastGeneration}`);
    details.push(entry.reason === undefined ? "" : visible(entry.reason));
  } else if (entry.event === "rotate") {
    details[0] = `${entry.predecessor} to ${entry.authority}`;
  } else if ("role" in entry) {
    details.push(
      `${entry.role}${entry.generation ? ` of generation ${entry.generation}` : ""}, ${termOf(entry)}`,
    );
  } else {
    details.pop();
  }
  return [entry.time, entry.event.padEnd(6), ...details].join("  ").trimEnd();
}

async function logReport(path: string, name: string | undefined): Promise<Report> {
  const counts = new Map<string, number>();
  const entries: LogEntry[] = [];
  // The marks are not consulted, so that an operator can look into a backup or a log that is refused.
  const file = new LogFile(path);
  const { size = 0 } = (await file.refresh().catch(fileFailure(`read ${path}`))) ?? {};
  await file.scan(undefined, size, (entry) => {
    counts.set(entry.event, (counts.get(entry.event) ?? 0) + 1);
    if (name === undefined ? ["revoke", "rotate", "recover"].includes(entry.event) : nameIn(entry) === name) {
      entries.push(entry);
    }
  });
  file.close();
  const summary = [...counts].map(([event, count]) => `${count} ${event}`).join(", ") || "no entries";
  const lines =
    name !== undefined && entries.length === 0 ? [`None is about ${visible(name)}.`] : entries.map(entryText);
  return [
    { kind: "log", counts: Object.fromEntries(counts), entries },
    [`Log: ${summary}`, ...lines].join("\n"),
  ];
}

// A log may be too large to read whole, and a pipe cannot be read twice.
async function isLog(path: string): Promise<boolean> {
  if (!(await stat(path).catch(ignore))?.isFile()) {
    return false;
  }
  const start = await buffer(createReadStream(path, { end: 63 })).catch(fileFailure(`read ${path}`));
  return start.length === 0 ? path.endsWith(".log") : start.includes('"itls-log"');
}

async function inspect(path: string, flags: Flags, terminal: Terminal): Promise<Report> {
  if (await isLog(path)) {
    return logReport(path, flags.name?.normalize("NFC"));
  }
  if (flags.name !== undefined) {
    throw invalidArgument("--name is for a log, and this is not one.");
  }
  // As a path, a token would be repeated in the message that there is no such file.
  if (/^\s*itls\d+\.[\w\s-]{32,}$/.test(path)) {
    return tokenReport(path);
  }
  const bytes = await (path === "-" ? buffer(terminal.stdin) : readInputFile(path, "file"));
  const text = decodeText(bytes);
  if (TOKEN.test(text)) {
    return tokenReport(text);
  }
  if (/"format"\s*:\s*"itls-authority"/.test(text)) {
    return authorityReport(bytes);
  }
  if (text.includes('"itls-credential"')) {
    return credentialReport(bytes);
  }
  const problem =
    text.trim() === "" ? "is empty" : "is not a credential, an authority file, a log's file or a token";
  throw new ItlsError("file-failed", `${path === "-" ? "The input" : path} ${problem}.`);
}

export function addInspect(program: Command, terminal: Terminal): void {
  program
    .command("inspect")
    .description("describe a credential, an authority file, a log or a token, and show no secret")
    .argument("<file>", "or - for standard input")
    .option("--name <name>", "list a log's entries about this name (default: revocations and rotations)")
    .option("--json", "print JSON")
    .addHelpText("after", EXAMPLES)
    .action(async (path: string, flags: Flags) => {
      printResult(terminal, flags, ...(await inspect(path, flags, terminal)));
    });
}
