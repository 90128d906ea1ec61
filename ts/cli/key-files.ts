// Credentials and other domains' authorities, as the commands are given them.
import { loadEngine } from "../engine/load.js";
import { ItlsError } from "../errors.js";
import { readInputFile, writeSecretFile } from "../fleet/secret-file.js";
import { ItlsCredential } from "../keys/credential.js";
import type { Trust } from "../keys/keyring.js";
import { loadAuthority } from "../keys/params.js";
import { decodeText } from "../util/text.js";
import { labelled, printResult, type Terminal, visible } from "./terminal.js";

const PARAMS = /^[\w-]{200,}$/;

function naming(what: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof ItlsError ? new ItlsError(error.code, `${what}: ${error.message}`) : error;
  };
}

export async function readCredential(path: string): Promise<ItlsCredential> {
  return ItlsCredential.import(await readInputFile(path, "credential file")).catch(naming(path));
}

export function credentialSaver(
  path: string,
  overwrite = true,
): (credential: ItlsCredential) => Promise<void> {
  return (credential) => writeSecretFile(path, credential.export(), { overwrite });
}

export function printCredential(
  terminal: Terminal,
  flags: { json?: boolean },
  status: "enrolled" | "renewed" | "not-due",
  { name, generation, domain, roles, expiresAt }: ItlsCredential,
  file: string,
): void {
  const until = expiresAt?.toISOString() ?? "never";
  const lines = {
    Status: status,
    Name: visible(name),
    Generation: generation || undefined,
    Domain: visible(domain),
    Expires: until,
    File: file,
  };
  printResult(terminal, flags, { status, name, generation, domain, roles, expiresAt, file }, labelled(lines));
}

/** The file that a value of --trust names, if it names one. */
export function trustFileOf(value: string): string | undefined {
  const source = value.slice(value.indexOf("=") + 1);
  return PARAMS.test(source) ? undefined : source;
}

/** Parameters, as they are or in a file: alone, as `authority` or `params` of an object, or as a JSON trust list. */
export async function readAuthorities(source: string): Promise<Exclude<Trust, string | Uint8Array>[]> {
  const text = PARAMS.test(source)
    ? source
    : decodeText(await readInputFile(source, "file of parameters")).trim();
  const engine = await loadEngine();
  const read = async () => {
    let json: unknown = text;
    try {
      json = JSON.parse(text);
    } catch {}
    return [json].flat().map((each) => {
      const {
        params,
        authority = params,
        successorOf,
      } = typeof each === "string" ? { params: each } : Object(each);
      return { authority: loadAuthority(engine, authority).params, successorOf };
    });
  };
  return read().catch(naming(PARAMS.test(source) ? "The parameters" : source));
}

/** Each value is DOMAIN=SOURCE. Any authority can claim any domain, so the operator says which is meant. */
export async function readTrust(values: readonly string[]): Promise<Trust[]> {
  const lists = values.map(async (value) => {
    const at = value.indexOf("=");
    if (at < 1) {
      throw new ItlsError("invalid-argument", "--trust takes DOMAIN=FILE or DOMAIN=PARAMETERS.");
    }
    return (await readAuthorities(value.slice(at + 1))).map((entry) => ({
      ...entry,
      domain: value.slice(0, at),
    }));
  });
  return (await Promise.all(lists)).flat();
}
