// The entries of the authority's log, and their form as lines of JSON (docs/formats.md).
import { createHash } from "node:crypto";
import type { Role } from "../engine/abi.js";
import type { Revocation } from "../keys/revocation.js";

/** What a name may be given. `validFor` is in seconds; without it, each role's default applies. */
export interface Grant {
  readonly domain: string;
  readonly name: string;
  /** Default 0. */
  readonly generation?: number | undefined;
  readonly role: Role | "both";
  readonly validFor?: number | undefined;
}

export interface Issuance extends Grant {
  /** "record" is for a credential that was made elsewhere. Only it may leave out the epochs. */
  readonly event: "issue" | "enrol" | "renew" | "record";
  /** The authority's id, in hex. */
  readonly authority: string;
  readonly firstEpoch?: number | undefined;
  readonly lastEpoch?: number | undefined;
  readonly token?: string | undefined;
  readonly remoteAddress?: string | undefined;
}

export interface TokenGrant extends Grant {
  readonly event: "token";
  readonly token: string;
  readonly authority: string;
  readonly expiresAt: string;
}

export type LogEvent =
  | Issuance
  | TokenGrant
  | { readonly event: "start" | "recover"; readonly authority?: string | undefined }
  | { readonly event: "token-used"; readonly token: string; readonly cancelled?: true }
  | { readonly event: "revoke"; readonly revocation: Revocation; readonly reason?: string | undefined }
  | {
      readonly event: "rotate";
      readonly authority: string;
      readonly predecessor: string;
      readonly overlapEndsAt: string;
      readonly compromised?: boolean | undefined;
    };

export type LogEntry = LogEvent & { readonly time: string };

type StoredEntry = LogEntry & { version?: unknown; lastGeneration?: Revocation["lastGeneration"] };

const FORMAT = "itls-log";
const VERSION = 1;
const START = `{"format":"${FORMAT}",`;

/** A line that cannot be read. `version` is set if a later release wrote it. */
export class BadLine extends Error {
  readonly version: number | undefined;

  constructor(version?: number) {
    super("A line of the log cannot be read.");
    this.version = version;
  }
}

/** What the log calls an authority: its authority_id, in hex. */
export function authorityId({ params }: { readonly params: string }): string {
  return createHash("sha256")
    .update("itls1 authority")
    .update(params, "base64url")
    .digest("hex")
    .slice(0, 16);
}

/** Adds the ids of the authorities that an entry names. A log belongs to those, and to their successors. */
export function collectAuthorities(entry: LogEntry, ids: Set<string>): void {
  const { authority, predecessor } = entry as { authority?: string; predecessor?: string };
  if (authority !== undefined) {
    ids.add(authority);
  }
  if (predecessor !== undefined) {
    ids.add(predecessor);
  }
}

// Version 0.1.0 stops following a log at a revocation with a member that it does not know, but ignores one beside
// the revocation. It refuses every generation above 0, so the rest tells it all that it needs.
function storedForm(event: LogEvent): object {
  if (event.event !== "revoke") {
    return event;
  }
  const { lastGeneration = "all", ...revocation } = event.revocation;
  return { ...event, revocation, lastGeneration };
}

export function formatLines(events: readonly LogEvent[], nowMs: number): Buffer {
  const head = { format: FORMAT, version: VERSION, time: new Date(nowMs).toISOString() };
  return Buffer.from(
    events.map((event) => `${JSON.stringify({ ...head, ...storedForm(event) })}\n`).join(""),
  );
}

function checkEntry(stored: StoredEntry): LogEntry {
  if (stored.version !== VERSION) {
    throw new BadLine(typeof stored.version === "number" ? stored.version : undefined);
  }
  if (stored.event !== "revoke" || stored.lastGeneration === undefined) {
    return stored;
  }
  const { lastGeneration, ...entry } = stored;
  return { ...entry, revocation: { ...entry.revocation, lastGeneration } };
}

/** Whether this is what writes leave that were each torn within START. */
function isTornStart(text: string): boolean {
  return text === "" || text.split(/(?=\{)/).every((piece) => START.startsWith(piece));
}

/**
 * A write that a crash has torn was never reported as done, and the next entry follows it on the same line. Inside a
 * JSON string the quotes of START would be escaped, so no name can hold it.
 */
export function parseLine(text: string, mayBeTorn = false): LogEntry[] {
  const [before = "", ...pieces] = text.trim().split(START);
  if (!isTornStart(before.replaceAll("\0", "")) || (before !== "" && pieces.length === 0)) {
    throw new BadLine();
  }
  const entries: LogEntry[] = [];
  for (const [index, piece] of pieces.entries()) {
    let stored: StoredEntry;
    try {
      stored = JSON.parse(`{${piece}`);
    } catch {
      if (mayBeTorn || index < pieces.length - 1) {
        continue;
      }
      throw new BadLine();
    }
    entries.push(checkEntry(stored));
  }
  return entries;
}

/** A last line with no newline is being written, was torn by a crash, or has lost its newline to an editor. */
export function parseUnfinishedLine(text: string): LogEntry[] {
  const isTorn = !text.trimEnd().endsWith("}") && (text.includes(START) || isTornStart(text.trim()));
  return isTorn ? [] : parseLine(text, true);
}
