import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeAll, beforeEach, expect, test, vi } from "vitest";
import { compileObject, findObject, parseDependencies } from "../../scripts/build/object-cache.mjs";
import { nativeCompiler } from "../../scripts/toolchain/compilers.mjs";
import { scratchFolder } from "./scratch.js";

const FILES = {
  "main.c": '#include "outer.h"\nconst char *file = __FILE__;\nconst char *word = WORD;\n',
  "outer.h": '#include "inner.h"\n',
  "inner.h": '#define WORD "first"\n',
  "unused.h": "",
};

const checkout = () => ({ cwd: scratchFolder(FILES), source: "main.c", flags: ["-g"] });

let compiler;
beforeAll(async () => {
  compiler = await nativeCompiler();
});
beforeEach(() => {
  vi.stubEnv("ITLS_CACHE", scratchFolder());
});
afterEach(() => vi.unstubAllEnvs());

test("a clone at another path finds the object, which names neither", async () => {
  const unit = checkout();
  expect(findObject(compiler, unit)).toBeUndefined();
  const object = await compileObject(compiler, unit);
  expect(findObject(compiler, checkout())).toBe(object);
  expect(readFileSync(object).includes(unit.cwd)).toBe(false);
});

test.each([
  ["main.c", false],
  ["inner.h", false],
  ["unused.h", true],
])("after an edit to %s, the object is still found: %s", async (file, found) => {
  const unit = checkout();
  const object = await compileObject(compiler, unit);
  writeFileSync(join(unit.cwd, file), `${FILES[file]}// edited\n`);
  expect(findObject(compiler, unit)).toBe(found ? object : undefined);
  writeFileSync(join(unit.cwd, file), FILES[file]);
  expect(findObject(compiler, unit)).toBe(object);
});

test("another flag, another compiler version and a deleted header are misses", async () => {
  const unit = checkout();
  await compileObject(compiler, unit);
  expect(findObject(compiler, { ...unit, flags: ["-O2"] })).toBeUndefined();
  expect(findObject({ ...compiler, version: "next" }, unit)).toBeUndefined();
  rmSync(join(unit.cwd, "inner.h"));
  expect(findObject(compiler, unit)).toBeUndefined();
});

test("a header saved during the compilation does not leave old code in the cache", async () => {
  const save = `grep -q second inner.h || { sleep 0.05; echo '#define WORD "second"' > inner.h; }`;
  const bin = scratchFolder({ cc: `#!/bin/sh\n"${compiler.cc}" "$@"\n${save}\n` }, 0o755);
  const object = await compileObject({ ...compiler, cc: join(bin, "cc") }, checkout());
  expect(readFileSync(object).includes("second")).toBe(true);
});

test("dependency rules may wrap, and escape what Make would misread", () => {
  const rule = "unit: a.c my\\ folder/b.h \\\n c\\#$$.h\n";
  expect(parseDependencies(rule)).toEqual(["a.c", "my folder/b.h", "c#$.h"]);
});
