// Device lists and passphrases, which unlike key files may be in a Windows code page: Excel saves plain CSV in one, and
// so does PowerShell's Set-Content. Import this late, since the detector's tables take long to load.
import iconv from "iconv-lite";
import { chardet } from "jschardet";

/** A file's bytes prove these: by its byte order mark, or by being valid. */
const CERTAIN = ["ascii", "utf-8", "utf-8-sig", "utf-16"];
// With more code pages to choose from, the detector misreads short Western texts.
const GUESSED = ["utf-16-le", "utf-16-be", "windows-1252"];

export interface SavedText {
  readonly text: string;
  /** The encoding that it was taken for, if its bytes do not prove one. */
  readonly guess: string | undefined;
}

export function decodeSaved(bytes: Buffer, given?: string): SavedText {
  const options = { includeEncodings: [...CERTAIN, ...GUESSED], maxBytes: bytes.length + 1 };
  const encoding = given ?? chardet.detect(bytes, options).encoding ?? "utf-8";
  return {
    text: iconv.decode(bytes, encoding.replace(/-sig$/i, "")),
    guess: given === undefined && GUESSED.includes(encoding.toLowerCase()) ? encoding : undefined,
  };
}
