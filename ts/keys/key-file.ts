// What credential and authority files have in common: JSON with a format and a version.
import { type ErrorCode, ItlsError } from "../errors.js";
import { viewOf } from "../util/bytes.js";
import { quote } from "../util/options.js";
import { decodeText } from "../util/text.js";

/** A file's text, its bytes, or its parsed JSON. */
export type KeyFile = string | Uint8Array | ArrayBuffer | object;

export interface FileKind {
  readonly format: string;
  readonly noun: string;
  readonly code: ErrorCode;
  readonly remedy: string;
  /** The latest version that is read as plain JSON. Default 1. */
  readonly version?: number;
}

export const AUTHORITY_FILE: FileKind = {
  format: "itls-authority",
  noun: "authority file",
  code: "invalid-authority",
  remedy: "Restore it from a backup.",
};

export const ENCRYPTED_VERSION = 2;

export function damaged(kind: FileKind, problem: string, cause?: unknown): ItlsError {
  return new ItlsError(kind.code, `The ${kind.noun} ${problem}. ${kind.remedy}`, { cause });
}

function parse(kind: FileKind, file: unknown): unknown {
  const bytes = viewOf(file);
  let text = file;
  try {
    text = bytes === undefined ? file : decodeText(bytes, { fatal: true });
  } catch {
    throw damaged(kind, "is not UTF-8 or UTF-16 text");
  }
  if (typeof text !== "string") {
    return text;
  }
  try {
    return JSON.parse(text.trim());
  } catch {
    // The parser's own message quotes the text, which holds keys.
    const hint = text.includes("\0")
      ? " (UTF-16 needs its byte order mark, and must be passed as bytes)"
      : "";
    throw damaged(kind, text.trim() === "" ? "is empty" : `is not JSON, or is cut short${hint}`);
  }
}

/** Checks the format, and leaves the version to the caller. */
export function parseKeyFile(kind: FileKind, file: unknown): Record<string, unknown> {
  const json = (parse(kind, file) ?? {}) as Record<string, unknown>;
  if (json.format !== kind.format) {
    const isOurs = typeof json.format === "string" && /^itls-[a-z-]{1,32}$/.test(json.format);
    throw damaged(
      kind,
      `must have the format "${kind.format}"${isOurs ? `, not ${quote(json.format)}` : ""}`,
    );
  }
  return json;
}

export function isEncrypted({ format, version }: Record<string, unknown>): boolean {
  return format === AUTHORITY_FILE.format && version === ENCRYPTED_VERSION;
}

export function readKeyFile(kind: FileKind, file: unknown): Record<string, unknown> {
  const json = parseKeyFile(kind, file);
  if (isEncrypted(json)) {
    throw new ItlsError(
      kind.code,
      'The authority file is encrypted. Open it with readAuthorityFile(path, { passphrase }) from "itls/fleet".',
    );
  }
  const [version, latest] = [json.version, kind.version ?? 1];
  if (typeof version === "number" && version > latest) {
    throw new ItlsError(kind.code, `The ${kind.noun} has version ${version}. Upgrade itls to read it.`);
  }
  if (version !== 1 && version !== latest) {
    throw damaged(kind, `must have version 1${latest > 1 ? ` or ${latest}` : ""}`);
  }
  return json;
}

export function writeKeyFile(kind: FileKind, members: object, version = 1): string {
  return `${JSON.stringify({ format: kind.format, version, ...members }, undefined, 2)}\n`;
}
