import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readAuthorityFile, writeAuthorityFile } from "../../ts/fleet/authority-file.js";
import { Authority } from "../../ts/keys/authority.js";
import { scratchFolder } from "../scripts/scratch.js";

const PASSPHRASE = "café au lait";
const stored = JSON.parse(readFileSync(new URL("fixtures/authority-v2.json", import.meta.url), "utf8"));
const other = await Authority.create({ domain: "plant.example" });

const open = (contents, passphrase) =>
  readAuthorityFile(join(scratchFolder({ file: contents }), "file"), { passphrase });
const openChanged = (changes) => open(JSON.stringify({ ...stored, ...changes }), PASSPHRASE);

test("a stored file opens as UTF-16, with the passphrase's accent decomposed and a space after it", async () => {
  const contents = Buffer.from(`\ufeff${JSON.stringify(stored)}\r\n`, "utf16le");
  expect((await open(contents, `${PASSPHRASE.normalize("NFD")} `)).params).toBe(stored.authority);
});

test("a written file hides the secret, and gives the same authority back", async () => {
  const path = join(scratchFolder(), "file");
  await writeAuthorityFile(path, other, { passphrase: "words" });
  expect(readFileSync(path, "utf8")).not.toContain(JSON.parse(other.export()).secret);
  expect((await readAuthorityFile(path, { passphrase: () => "words" })).export()).toBe(other.export());
});

test("only null writes it in the clear, and then no passphrase is asked for", async () => {
  const path = join(scratchFolder(), "file");
  for (const passphrase of [undefined, "", " "]) {
    await expect(writeAuthorityFile(path, other, { passphrase })).rejects.toThrow(/passphrase must be/);
  }
  await writeAuthorityFile(path, other, { passphrase: null });
  expect((await readAuthorityFile(path, { passphrase: expect.unreachable })).params).toBe(other.params);
});

test("a wrong or missing passphrase, or other public parameters, are refused", async () => {
  const refused = { code: "wrong-passphrase" };
  await expect(open(JSON.stringify(stored), "cafe au lait")).rejects.toMatchObject(refused);
  await expect(open(JSON.stringify(stored))).rejects.toMatchObject(refused);
  await expect(openChanged({ authority: other.params })).rejects.toMatchObject(refused);
});

test.each([{ N: 2 ** 30 }, { N: 2 }, { N: 100_000 }, { N: "131072" }, { r: 1 }, { p: 0 }, { p: 1e6 }])(
  "scrypt with %o is refused before any work",
  async (cost) => {
    await expect(openChanged({ scrypt: { ...stored.scrypt, ...cost } })).rejects.toThrow(/out of bounds/);
  },
);

test("other damage, and a later version, are named", async () => {
  await expect(openChanged({ ciphertext: "AAAA" })).rejects.toThrow(/damaged salt, nonce or ciphertext/);
  await expect(openChanged({ authority: null })).rejects.toThrow(/damaged authority parameters/);
  await expect(openChanged({ version: 3 })).rejects.toThrow(/version 3. Upgrade/);
});

test("Authority.import says how to open an encrypted file", async () => {
  await expect(Authority.import(stored)).rejects.toThrow(/encrypted. Open it with readAuthorityFile/);
});
