import { createHash } from "node:crypto";

const PLAIN = /^\w+([.@-]+\w+)*$/;
const MAX_PLAIN_LENGTH = 128;
const MAX_HINT_LENGTH = 48;
// Windows opens a device for these, whatever the extension.
const RESERVED = /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i;

/**
 * A name's credential file. It depends on nothing but the name, and is ASCII, which no file system
 * normalises. No plain name has a "~", so the two kinds cannot meet.
 */
export function fileNameOf(name: string): string {
  if (name.length <= MAX_PLAIN_LENGTH && PLAIN.test(name) && !RESERVED.test(name)) {
    return `${name}.json`;
  }
  const words = name
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .match(/[a-z0-9]+/gi) ?? ["name"];
  const hash = createHash("sha256").update(name).digest("hex").slice(0, 16);
  return `${words.join("-").slice(0, MAX_HINT_LENGTH)}~${hash}.json`;
}

export function tokenFileNameOf(name: string): string {
  return fileNameOf(name).replace(/json$/, "token");
}
