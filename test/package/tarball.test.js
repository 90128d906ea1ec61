// The package as a user gets it: packed, and installed in a project outside the checkout.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { describe, expect, test } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { packageProgram } from "../../scripts/toolchain/packages.mjs";
import { bun, deno } from "../../scripts/toolchain/runtimes.mjs";
import { scratchFolder } from "../scripts/scratch.js";
import { run, useProject } from "./project.js";
import { WHOLE_TOUR } from "./tour.js";

const installed = useProject();
const { project } = installed;
const runScript = async (name, ...flags) =>
  JSON.parse(await run(process.execPath, [...flags, name], project));
const readInstalled = (path) => readFileSync(join(project, "node_modules/itls", path), "utf8");

describe("the tarball", { timeout: 180_000 }, () => {
  test("holds the built package and its docs, and no source or test", () => {
    const paths = installed.packed.files.map(({ path }) => path);
    const expected =
      /^(package\.json|(README|CHANGELOG)\.md|LICENSE|docs\/.+\.(md|png|svg|pv)|dist\/(.+\.js|(cjs\/)?types\/.+\.d\.ts|cjs\/package\.json|[\w-]+\.wasm|THIRD-PARTY-NOTICES\.txt))$/;
    expect(paths.filter((path) => !expected.test(path) || /\btest\b/.test(path))).toEqual([]);
    expect(paths).toEqual(expect.arrayContaining(["dist/index.js", "dist/node.js", "dist/types/index.d.ts"]));
  });

  test("holds its licence, and the notices of the code it bundles", () => {
    expect(readInstalled("LICENSE")).toContain("MIT License");
    const notices = readInstalled("dist/THIRD-PARTY-NOTICES.txt");
    for (const name of ["mcl", "AWS-LC", "idb", "ws"]) {
      expect(notices).toMatch(new RegExp(`^#+\\n${name}\\b.*\\n#+\\n[^#]*Copyright`, "m"));
    }
  });

  test("runs the API from Node, and lets the process end", async () => {
    const common = {
      data: "21.5 C",
      peer: { kind: "identity", name: "gateway", generation: 0, domain: "plant.example" },
    };
    const choices = { scheme: "sck", suite: "TLS_AES_128_GCM_SHA256", postQuantum: false };
    expect(await runScript("api.mjs")).toEqual([
      { ...common, handshake: { mode: "full", earlyData: "none", earlyDataReason: "no-ticket", ...choices } },
      { ...common, handshake: { mode: "ticket", earlyData: "accepted", ...choices } },
    ]);
  });

  test("runs from CommonJS, on the same engine as ES modules", async () => {
    expect(await runScript("api.cjs")).toEqual({ data: "21.5 C", isSameClass: true });
  });

  test("takes a precompiled module and then compiles nothing, but refuses another build's", async () => {
    expect(await runScript("precompiled.mjs")).toEqual({
      notOurs: expect.stringContaining("a .wasm file of this package"),
      otherBuild: expect.stringContaining("another build"),
      data: "21.5 C",
    });
  });

  test("has a browser entry that server-side rendering can import", async () => {
    expect(await runScript("render.mjs", "--conditions=browser")).toEqual({
      connect: "function",
      listen: "undefined",
    });
  });

  test("passes publint", async () => {
    const tarball = join(project, "..", installed.packed.filename);
    expect(await run(packageProgram("publint"), ["run", "--strict", tarball], project)).toContain("All good");
  });

  test("passes are-the-types-wrong", async () => {
    const args = [
      join(project, "..", installed.packed.filename),
      "--no-definitely-typed",
      "--exclude-entrypoints",
      "itls.wasm",
      "itls-certificates.wasm",
      "itls-ml-kem.wasm",
    ];
    expect(await run(packageProgram("attw"), args, project)).toContain("No problems found");
  });

  test("has every entry, and without an optional package says what to install", async () => {
    expect(await runScript("entries.mjs")).toEqual({
      empty: [],
      redis: "RedisStore needs the redis package: npm install redis",
    });
  });

  test("has a command that issues on several threads", async () => {
    const itls = (...args) => run(join(project, "node_modules/.bin/itls"), args, project);
    await itls("authority", "create", "--domain", "plant.example", "--out", "a.json", "--unencrypted");
    const issue = ["issue", "--authority", "a.json", "--out", "keys", "--valid-for", "1d", "--threads", "2"];
    expect(await itls(...issue, ..."abcdefgh")).toContain("Issued 8 credentials");
  });

  test("does nothing when it is imported", async () => {
    const { atImport, compiledAtFirstCall } = await runScript("import-only.mjs");
    expect(atImport).toEqual({ compiled: [], started: [], newGlobals: [], newProcessEvents: [] });
    expect(compiledAtFirstCall).toContain("compile");
  });

  test.for([
    {
      file: "node.mts",
      module: "nodenext",
      lib: ["es2022"],
      types: ["node"],
      typeRoots: [join(root, "node_modules/@types")],
    },
    { file: "browser.mts", module: "esnext", moduleResolution: "bundler", lib: ["es2022", "dom"], types: [] },
  ])("has types that pass tsc --strict in $file", async ({ file, ...options }) => {
    const compilerOptions = { strict: true, skipLibCheck: false, noEmit: true, target: "es2022", ...options };
    const config = join(project, `tsconfig.${file}.json`);
    writeFileSync(config, JSON.stringify({ compilerOptions, files: [file] }));
    await expect(run(packageProgram("tsc"), ["--project", config], project)).resolves.toBe("");
    const oldest = ["exec", "--yes", "--prefer-offline", "--package=typescript@5.4.5", "--", "tsc"];
    await expect(run("npm", [...oldest, "--project", config], project)).resolves.toBe("");
  });
});

describe("each part works", { timeout: 180_000 }, () => {
  test.each([
    [
      "where require() cannot load an ES module",
      () => process.execPath,
      "--no-experimental-require-module tour-by-require.cjs",
    ],
    ["on Bun", bun, "--no-install tour-by-import.mjs"],
    ["on Deno", deno, "run --allow-all --cached-only tour-by-import.mjs"],
  ])("%s", async (_where, program, args) => {
    expect(JSON.parse(await run(await program(), args.split(" "), project))).toEqual(WHOLE_TOUR);
  });

  test.each([
    ["esm", "tour-by-import.mjs"],
    ["cjs", "tour-by-require.cjs"],
  ])("in one %s file from esbuild, with no node_modules", async (format, name) => {
    const folder = scratchFolder();
    const options = { entryPoints: [join(project, name)], outfile: join(folder, name), format };
    expect((await build({ ...options, bundle: true, platform: "node" })).warnings).toEqual([]);
    expect(JSON.parse(await run(process.execPath, [name], folder))).toEqual(WHOLE_TOUR);
  });
});
