import { readdirSync, readFileSync, readlinkSync, statSync, symlinkSync } from "node:fs";
import { link } from "node:fs/promises";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { readInputFile, replaceSecretFile, writeSecretFile } from "../../ts/fleet/secret-file.js";
import { scratchFolder } from "../scripts/scratch.js";

vi.mock("node:fs/promises", async (original) => {
  const real = await original();
  return { ...real, link: vi.fn(real.link) };
});

const failure = (code, message) => ({ code, message: expect.stringMatching(message) });

test("of many writers at once one wins, with mode 0600 and nothing left over", async () => {
  const folder = scratchFolder();
  const path = join(folder, "key");
  const results = await Promise.allSettled(["a", "b", "c", "d"].map((text) => writeSecretFile(path, text)));
  const codes = results.map(({ reason }) => reason?.code);
  expect(codes.filter((code) => code === "file-exists")).toHaveLength(3);
  expect(readFileSync(path, "utf8")).toBe("abcd"[codes.indexOf(undefined)]);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(readdirSync(folder)).toEqual(["key"]);
});

test("without hard links, it still writes once only", async () => {
  const path = join(scratchFolder(), "key");
  link.mockRejectedValueOnce({ code: "EPERM" }).mockRejectedValueOnce({ code: "EPERM" });
  await writeSecretFile(path, "first");
  await expect(writeSecretFile(path, "second")).rejects.toMatchObject({ code: "file-exists" });
  expect(readFileSync(path, "utf8")).toBe("first");
});

test("overwrites on request, behind a symbolic link, and tightens the mode", async () => {
  const folder = scratchFolder({ real: "old" });
  symlinkSync("real", join(folder, "key"));
  await writeSecretFile(join(folder, "key"), "new", { overwrite: true });
  expect(readlinkSync(join(folder, "key"))).toBe("real");
  expect(readFileSync(join(folder, "real"), "utf8")).toBe("new");
  expect(statSync(join(folder, "real")).mode & 0o777).toBe(0o600);
});

test("errors name the file and the cause", async () => {
  const folder = scratchFolder();
  await expect(writeSecretFile(join(folder, "no/key"), "")).rejects.toMatchObject(
    failure("file-failed", /no\/key: there is no such file or folder/),
  );
  await expect(readInputFile(folder, "list")).rejects.toMatchObject(
    failure("file-failed", /read the list .*: it is a folder/),
  );
});

test("a replacement excludes another, and one that comes late or fails changes nothing", async () => {
  const folder = scratchFolder({ key: "old" });
  const replace = (from, to, hook) => replaceSecretFile(join(folder, "key"), Buffer.from(from), to, hook);
  await replace("old", "first", () =>
    expect(replace("old", "second")).rejects.toMatchObject(failure("file-exists", /Another command/)),
  );
  await expect(replace("old", "late")).rejects.toThrow(/changed .* meanwhile/);
  await expect(replace("first", "unlogged", () => Promise.reject(new Error("no log")))).rejects.toThrow();
  expect(readFileSync(join(folder, "key"), "utf8")).toBe("first");
  expect(readdirSync(folder)).toEqual(["key"]);
});
