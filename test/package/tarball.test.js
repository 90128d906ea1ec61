// The package as a user gets it: packed, and installed in a project outside the checkout.
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { packageProgram } from "../../scripts/toolchain/packages.mjs";

const NOT_COPIED = [".git", "build", "node_modules"];

let scratch;
let project;
let packed;

async function run(program, args, cwd) {
  // An outer `npm test` exports its own settings, among them the checkout as the project.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_/i.test(name)));
  try {
    return (await promisify(execFile)(program, args, { cwd, env, timeout: 100_000 })).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

const runScript = async (name) => JSON.parse(await run(process.execPath, [name], project));
const readInstalled = (path) => readFileSync(join(project, "node_modules/itls", path), "utf8");

/** Packs a copy whose build does nothing, because npm 10 runs `prepare` even under --ignore-scripts. */
async function pack() {
  const copy = join(scratch, "checkout");
  cpSync(root, copy, { recursive: true, filter: (path) => !NOT_COPIED.includes(relative(root, path)) });
  writeFileSync(join(copy, "scripts/build.mjs"), "");
  const [report] = JSON.parse(await run("npm", ["pack", "--json", "--pack-destination", scratch], copy));
  rmSync(copy, { recursive: true });
  return report;
}

/** Scripts are left on, so an install that needs a build fails. */
async function install(tarball) {
  // The declared dependencies and theirs, and only those, come from the checkout. That spares the test a registry.
  const { packages } = JSON.parse(readFileSync(join(root, "package-lock.json"), "utf8"));
  for (const [path, { dev, devOptional }] of Object.entries(packages)) {
    if (path !== "" && !dev && !devOptional)
      cpSync(join(root, path), join(project, path), { recursive: true });
  }
  cpSync(new URL("consumer", import.meta.url), project, { recursive: true });
  writeFileSync(join(project, "package.json"), JSON.stringify({ private: true }));
  const options = ["--offline", "--no-audit", "--no-fund", "--ignore-scripts=false"];
  await run("npm", ["install", ...options, "--cache", join(scratch, "cache"), tarball], project);
}

beforeAll(async () => {
  scratch = mkdtempSync(join(tmpdir(), "itls package-"));
  project = join(scratch, "project");
  mkdirSync(project);
  packed = await pack();
  await install(join(scratch, packed.filename));
}, 200_000);

afterAll(() => rmSync(scratch, { recursive: true, force: true }));

describe("the tarball", { timeout: 60_000 }, () => {
  test("holds the built package and its docs, and no source or test", () => {
    const paths = packed.files.map(({ path }) => path);
    const expected =
      /^(package\.json|README\.md|LICENSE|docs\/.+\.(md|png|svg)|dist\/(.+\.js|types\/.+\.d\.ts|THIRD-PARTY-NOTICES\.txt))$/;
    expect(paths.filter((path) => !expected.test(path) || /\btest\b/.test(path))).toEqual([]);
    expect(paths).toEqual(expect.arrayContaining(["dist/index.js", "dist/node.js", "dist/types/index.d.ts"]));
  });

  test("holds its licence, and the notices of the code it bundles", () => {
    expect(readInstalled("LICENSE")).toContain("MIT License");
    const notices = readInstalled("dist/THIRD-PARTY-NOTICES.txt");
    for (const name of ["mcl", "AWS-LC", "idb"]) {
      expect(notices).toMatch(new RegExp(`^#+\\n${name}\\b.*\\n#+\\n[^#]*Copyright`, "m"));
    }
  });

  test("runs the API from Node, and lets the process end", async () => {
    const common = { data: "21.5 C", peer: { kind: "identity", name: "gateway", domain: "plant.example" } };
    const choices = { scheme: "sck", suite: "TLS_AES_128_GCM_SHA256" };
    expect(await runScript("api.mjs")).toEqual([
      { ...common, handshake: { mode: "full", earlyData: "none", earlyDataReason: "no-ticket", ...choices } },
      { ...common, handshake: { mode: "ticket", earlyData: "accepted", ...choices } },
    ]);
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
  });
});
