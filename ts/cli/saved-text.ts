// Device lists and passphrases, which unlike key files may be in a Windows code page: Excel saves plain CSV in one, and
// so does PowerShell's Set-Content. Import this late, since the detector's tables take long to load.
import iconv from "iconv-lite";
import { chardet } from "jschardet";

// With more code pages to choose from, the detector misreads short Western texts.
const ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "windows-1252"];

export interface SavedText {
  readonly text: string;
  /** Whether it is not Unicode, and was taken for Windows-1252. */
  readonly isGuess: boolean;
}

export function decodeSaved(bytes: Buffer, given?: string): SavedText {
  const options = { includeEncodings: ENCODINGS, maxBytes: bytes.length + 1 };
  const encoding = given ?? chardet.detect(bytes, options).encoding?.replace(/-sig$/i, "") ?? "utf-8";
  return { text: iconv.decode(bytes, encoding), isGuess: given === undefined && !/^utf/i.test(encoding) };
}
