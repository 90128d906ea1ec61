// The tests in this folder run on a Node that rwebtransport supports: see vitest.config.js.
export const PORTS = { webTransport: { port: 0 } };

export const urlOf = (gateway) => gateway.urls.find((url) => url.startsWith("https:"));

export const bare = (url) => url.split("#")[0];

export function hashesOf(url) {
  const texts = url.split("#sha256=")[1]?.split(",") ?? [];
  return texts.map((text) => ({ algorithm: "sha-256", value: Buffer.from(text, "base64url") }));
}
