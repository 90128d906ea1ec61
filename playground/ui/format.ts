const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const PLAIN = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });

export const rounded = (value: number): string => THREE_DIGITS.format(value);
export const plain = (value: number): string => PLAIN.format(value);
export const size = (bytes: number): string => `${plain(bytes)} B`;
export const counted = (count: number, noun: string): string =>
  `${plain(count)} ${noun}${count === 1 ? "" : "s"}`;

export function duration(ms: number, digits = rounded): string {
  if (!Number.isFinite(ms)) return "never";
  if (ms > 0 && ms < 0.9995) return `${digits(ms * 1000)} µs`;
  return ms < 999.5 ? `${digits(ms)} ms` : `${digits(ms / 1000)} s`;
}

export function volume(bytes: number): string {
  if (bytes >= 999_500) return `${rounded(bytes / 1e6)} MB`;
  return bytes >= 999.5 ? `${rounded(bytes / 1000)} kB` : `${rounded(bytes)} B`;
}

export function rate(kbits: number): string {
  if (kbits >= 1e6) return `${plain(kbits / 1e6)} Gbit/s`;
  return kbits >= 1000 ? `${plain(kbits / 1000)} Mbit/s` : `${plain(kbits)} kbit/s`;
}

export const SUITE_TITLES = {
  TLS_AES_128_GCM_SHA256: "AES-128-GCM",
  TLS_AES_256_GCM_SHA384: "AES-256-GCM",
  TLS_CHACHA20_POLY1305_SHA256: "ChaCha20",
  TLS_AES_128_CCM_SHA256: "AES-128-CCM",
  TLS_AES_128_CCM_8_SHA256: "AES-128-CCM-8",
};
