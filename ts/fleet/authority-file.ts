// Version 2 of the authority file: the text of `authority.export()`, sealed under a passphrase.
import { createCipheriv, createDecipheriv, randomBytes, scrypt } from "node:crypto";
import { loadEngine } from "../engine/load.js";
import { ItlsError, invalidArgument } from "../errors.js";
import { Authority } from "../keys/authority.js";
import {
  AUTHORITY_FILE,
  damaged,
  ENCRYPTED_VERSION,
  isEncrypted,
  type KeyFile,
  parseKeyFile,
  readKeyFile,
} from "../keys/key-file.js";
import { loadAuthority, type PublicAuthority } from "../keys/params.js";
import { fromBase64Url, toBase64Url } from "../util/bytes.js";
import { checkOptions } from "../util/options.js";
import { readInputFile, type SecretFileOptions, writeSecretFile } from "./secret-file.js";

export interface ReadAuthorityOptions {
  /** A function is called only if the file is encrypted. */
  passphrase?: string | (() => string | Promise<string>) | undefined;
}

export interface WriteAuthorityOptions extends SecretFileOptions {
  /** `null` writes the master secret in the clear. */
  passphrase: string | null;
}

interface Envelope {
  readonly authority: string;
  readonly cost: { readonly N: number; readonly r: number; readonly p: number };
  readonly salt: Uint8Array;
  readonly nonce: Uint8Array;
}

const CIPHER = "aes-256-gcm";
const KEY_SIZE = 32;
const SALT_SIZE = 16;
const NONCE_SIZE = 12;
const TAG_SIZE = 16;
/** 128 MiB. */
const COST = { N: 2 ** 17, r: 8, p: 1 };
/** Of N * r * p: a file can ask for at most 1 GiB, and eight times the usual work. */
const MAX_COST = 2 ** 23;

// The same words must open the file from any keyboard, and from `echo words > file`, which adds a space.
/** @internal */
export function normalPassphrase(passphrase: unknown): string {
  const normal = typeof passphrase === "string" ? passphrase.normalize("NFKC").trim() : "";
  if (normal === "") {
    throw invalidArgument("The passphrase must be text that is not empty.");
  }
  return normal;
}

function deriveKey(passphrase: unknown, { cost, salt }: Envelope): Promise<Buffer> {
  const normal = normalPassphrase(passphrase);
  return new Promise((resolve, reject) => {
    scrypt(normal, salt, KEY_SIZE, { ...cost, maxmem: 256 * MAX_COST }, (error, key) =>
      error ? reject(error) : resolve(key),
    );
  });
}

function associatedData({ authority }: Envelope): Buffer {
  return Buffer.from(`${AUTHORITY_FILE.format} ${ENCRYPTED_VERSION} ${authority}`);
}

function readEnvelope(json: Record<string, unknown>): Envelope & { sealed: Uint8Array } {
  const kdf = (json.scrypt ?? {}) as Record<string, number>;
  const { N = 0, r = 0, p = 0 } = kdf;
  const isCost = [N, r, p, Math.log2(N)].every(Number.isInteger) && N >= 2 ** 14 && r >= 8 && p >= 1;
  if (!isCost || N * r * p > MAX_COST) {
    throw damaged(AUTHORITY_FILE, "has scrypt parameters that are missing or out of bounds");
  }
  const [salt, nonce, sealed] = [kdf.salt, json.nonce, json.ciphertext].map(fromBase64Url);
  if (salt?.length !== SALT_SIZE || nonce?.length !== NONCE_SIZE || !sealed || sealed.length <= TAG_SIZE) {
    throw damaged(AUTHORITY_FILE, "has a damaged salt, nonce or ciphertext");
  }
  return { authority: json.authority as string, cost: { N, r, p }, salt, nonce, sealed };
}

/** @internal The text of the authority's file. `hasLog` says that a log names it, so that no other will do. */
export async function encodeAuthority(
  authority: Authority,
  passphrase: string | null,
  hasLog = false,
): Promise<string> {
  const file = passphrase === null ? JSON.parse(authority.export()) : await seal(authority, passphrase);
  return `${JSON.stringify({ ...file, hasLog: hasLog || undefined }, undefined, 2)}\n`;
}

async function seal(authority: Authority, passphrase: string): Promise<object> {
  const [salt, nonce] = [randomBytes(SALT_SIZE), randomBytes(NONCE_SIZE)];
  const envelope = { authority: authority.params, cost: COST, salt, nonce };
  const key = await deriveKey(passphrase, envelope);
  const cipher = createCipheriv(CIPHER, key, nonce).setAAD(associatedData(envelope));
  key.fill(0);
  const sealed = [cipher.update(authority.export(), "utf8"), cipher.final(), cipher.getAuthTag()];
  return {
    format: AUTHORITY_FILE.format,
    version: ENCRYPTED_VERSION,
    authority: authority.params,
    scrypt: { ...COST, salt: toBase64Url(salt) },
    nonce: toBase64Url(nonce),
    ciphertext: toBase64Url(Buffer.concat(sealed)),
  };
}

/** @internal What an authority file of any version shows without a passphrase. */
export async function publicPartOf(
  file: KeyFile,
): Promise<{ authority: PublicAuthority; encrypted: boolean; hasLog: boolean }> {
  const json = parseKeyFile(AUTHORITY_FILE, file);
  const encrypted = isEncrypted(json);
  if (encrypted) {
    readEnvelope(json);
  } else {
    readKeyFile(AUTHORITY_FILE, json);
  }
  const engine = await loadEngine();
  try {
    return { authority: loadAuthority(engine, json.authority), encrypted, hasLog: json.hasLog === true };
  } catch (error) {
    throw damaged(AUTHORITY_FILE, "has damaged authority parameters", error);
  }
}

/** @internal Opens the contents of an authority file of any version. */
export async function decodeAuthority(
  file: Uint8Array,
  passphrase: ReadAuthorityOptions["passphrase"],
): Promise<Authority> {
  const json = parseKeyFile(AUTHORITY_FILE, file);
  if (!(await publicPartOf(json)).encrypted) {
    return Authority.import(json);
  }
  const { sealed, ...envelope } = readEnvelope(json);
  if (passphrase === undefined) {
    throw new ItlsError("wrong-passphrase", "The authority file is encrypted. Give its passphrase.");
  }
  const key = await deriveKey(typeof passphrase === "function" ? await passphrase() : passphrase, envelope);
  const decipher = createDecipheriv(CIPHER, key, envelope.nonce, { authTagLength: TAG_SIZE });
  key.fill(0);
  decipher.setAAD(associatedData(envelope)).setAuthTag(sealed.subarray(-TAG_SIZE));
  const plain = decipher.update(sealed.subarray(0, -TAG_SIZE));
  try {
    decipher.final();
    return await Authority.import(plain);
  } catch (error) {
    throw error instanceof ItlsError
      ? error
      : new ItlsError("wrong-passphrase", "The passphrase is wrong, or the authority file has been altered.");
  } finally {
    plain.fill(0);
  }
}

/** Opens an authority file, encrypted or not. */
export async function readAuthorityFile(
  path: string,
  options: ReadAuthorityOptions = {},
): Promise<Authority> {
  checkOptions(options, ["passphrase"], "readAuthorityFile");
  return decodeAuthority(await readInputFile(path, AUTHORITY_FILE.noun), options.passphrase);
}

/** Saves an authority as `writeSecretFile` does. The master secret is encrypted unless `passphrase` is null. */
export async function writeAuthorityFile(
  path: string,
  authority: Authority,
  options: WriteAuthorityOptions,
): Promise<void> {
  checkOptions(options, ["passphrase", "overwrite"], "writeAuthorityFile");
  if (!(authority instanceof Authority)) {
    throw invalidArgument("writeAuthorityFile takes a path, then an Authority.");
  }
  const { passphrase, ...rest } = options;
  await writeSecretFile(path, await encodeAuthority(authority, passphrase), rest);
}
