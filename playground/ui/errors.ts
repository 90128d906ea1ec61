// The library's errors tell a programmer which option to set. The page has no such options, so it has its own words.
import { type ErrorCode, ItlsError } from "itls";

const WORDS: Partial<Record<ErrorCode, string>> = {
  timeout: "The other side did not answer in time.",
  "wrong-name": "The gateway seems to have another name than the one that was asked for.",
  "unknown-authority": "The two sides' keys come from different authorities.",
  "unknown-psk": "The gateway does not have the client's pre-shared key.",
  "certificate-untrusted": "The other side's certificate comes from a CA that is not trusted.",
  clock: "The two sides' clocks disagree with each other, or with the credential's dates.",
  "not-itls": "The other side does not speak iTLS, or is too old for hidden names. Try “Name in the clear”.",
  "negotiation-failed":
    "The two sides have no cipher or key agreement in common. One may insist on post-quantum secrecy.",
  "alpn-mismatch": "The gateway serves only an application protocol that this page does not speak.",
  "message-too-large": "A message was larger than the connection allows.",
};

export function wordsFor({ code, message }: { code: ErrorCode; message: string }): string {
  return WORDS[code] ?? message;
}

export function messageOf(error: unknown): string {
  if (error instanceof ItlsError) return wordsFor(error);
  return error instanceof Error ? error.message : String(error);
}
