// Installs libitls, moves the installation, and uses it from another folder as a C programmer would.
import { cpSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { folderOf } from "../../scripts/build/cmake.mjs";
import { NATIVE } from "../../scripts/build/trees.mjs";
import { listFiles } from "../../scripts/lib/files.mjs";
import { root } from "../../scripts/lib/paths.mjs";
import { run } from "../../scripts/lib/process.mjs";
import { buildTools, pkgConfig } from "../../scripts/toolchain/cmake.mjs";

const scratch = mkdtempSync(join(tmpdir(), "itls-installed-"));
const [prefix, consumer] = [join(scratch, "prefix"), join(scratch, "consumer")];
const { cmake, ninja } = await buildTools();
const cc = (await NATIVE.compiler()).variables.CMAKE_C_COMPILER;
const inScratch = (program, args, env) => run(program, args, { cwd: consumer, env });
const OUTPUT = "good BAD_KEY\n";

/** It is lib or lib64. */
let libraries;

beforeAll(async () => {
  await run(cmake, ["--install", folderOf(NATIVE), "--prefix", join(scratch, "first")]);
  renameSync(join(scratch, "first"), prefix);
  libraries = join(scratch, dirname(listFiles(scratch, "prefix", /^libitls\.a$/)[0]));
  cpSync(new URL("consumer", import.meta.url), consumer, { recursive: true });
});

afterAll(() => rmSync(scratch, { recursive: true }));

test("a CMake project finds the package, and links either library", { timeout: 120_000 }, async () => {
  const variables = [`-DCMAKE_PREFIX_PATH=${prefix}`, `-DCMAKE_MAKE_PROGRAM=${ninja}`];
  await inScratch(cmake, ["-S", ".", "-B", "build", "-G", "Ninja", ...variables]);
  await inScratch(cmake, ["--build", "build"]);
  expect(await inScratch("build/with-static", [])).toBe(OUTPUT);
  expect(await inScratch("build/with-shared", [])).toBe(OUTPUT);
});

test("pkg-config gives the version and all the flags", { timeout: 120_000 }, async () => {
  const env = { PKG_CONFIG_PATH: join(libraries, "pkgconfig") };
  const ask = async (...args) => (await inScratch(await pkgConfig(), [...args, "itls"], env)).trim();
  expect(await ask("--modversion")).toBe(JSON.parse(readFileSync(join(root, "package.json"))).version);
  const flags = (await ask("--cflags", "--libs")).split(" ");
  await inScratch(cc, ["issue.c", ...flags, `-Wl,-rpath,${libraries}`, "-o", "with-pkg-config"]);
  expect(await inScratch("./with-pkg-config", [])).toBe(OUTPUT);
});

test("each header compiles by itself, as strict C and as C++", { timeout: 120_000 }, async () => {
  const headers = listFiles(prefix, "include", /\.h$/).map((path) => join(prefix, path));
  const flags = ["-fsyntax-only", "-Wall", "-Wextra", "-Werror", `-I${prefix}/include`];
  expect(headers).toHaveLength(readdirSync(join(root, "wasm/include/itls")).length);
  await inScratch(cc, [...flags, "-std=c11", "-x", "c", ...headers]);
  await inScratch(cc, [...flags, "-std=c++11", "-x", "c++", ...headers]);
});

describe.runIf(process.platform === "linux")("the names that are exported", () => {
  test.each([
    ["libitls.a", "--extern-only"],
    ["libitls.so", "--dynamic"],
  ])("%s has the functions of the headers, and nothing else", async (library, table) => {
    const listing = await run("nm", [table, "--defined-only", join(libraries, library)]);
    const exported = [...listing.matchAll(/^\w+ \w (\S+)$/gm)].map(([, name]) => name);
    const headers = listFiles(prefix, "include", /\.h$/).map((path) => readFileSync(join(prefix, path)));
    const declared = [...headers.join("").matchAll(/^ITLS_API [^(]*\b(\w+)\(/gm)].map(([, name]) => name);
    expect(exported).toContain("itls_init");
    expect(exported.filter((name) => !name.startsWith("itls_"))).toEqual([]);
    expect(exported.sort()).toEqual(declared.sort());
  });
});
