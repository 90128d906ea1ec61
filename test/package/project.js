// A project outside the checkout, with the package installed as a user would install it.
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";

const NOT_COPIED = [".git", "build", "node_modules"];

export async function run(program, args, cwd, timeout = 200_000) {
  // An outer `npm test` exports its own settings, among them the checkout as the project.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_/.test(name)));
  // Bun and Deno would otherwise call home.
  Object.assign(env, { DO_NOT_TRACK: "1", DENO_NO_UPDATE_CHECK: "1" });
  try {
    return (await promisify(execFile)(program, args, { cwd, env, timeout })).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

export function copyCheckout(to) {
  cpSync(root, to, { recursive: true, filter: (path) => !NOT_COPIED.includes(relative(root, path)) });
}

export function newProject(project) {
  cpSync(new URL("consumer", import.meta.url), project, { recursive: true });
  writeFileSync(join(project, "package.json"), JSON.stringify({ private: true }));
}

/** Packs a copy whose build does nothing, because npm 10 runs `prepare` even under --ignore-scripts. */
async function pack(scratch) {
  const copy = join(scratch, "checkout");
  copyCheckout(copy);
  writeFileSync(join(copy, "scripts/build.mjs"), "");
  const [report] = JSON.parse(await run("npm", ["pack", "--json", "--pack-destination", scratch], copy));
  rmSync(copy, { recursive: true });
  return report;
}

/** Scripts are left on, so an install that needs a build fails. */
async function install(tarball, project) {
  // The declared dependencies and theirs, and only those, come from the checkout. That spares the test a registry.
  const { packages } = JSON.parse(readFileSync(join(root, "package-lock.json"), "utf8"));
  for (const [path, { dev, devOptional }] of Object.entries(packages)) {
    if (path !== "" && !dev && !devOptional)
      cpSync(join(root, path), join(project, path), { recursive: true });
  }
  // npm would fetch a package again if its commands were not linked.
  await run("npm", ["rebuild", "--ignore-scripts"], project);
  const options = ["--offline", "--no-audit", "--no-fund", "--ignore-scripts=false"];
  await run("npm", ["install", ...options, "--cache", join(project, "../cache"), tarball], project);
}

/** For the length of a test file. The tarball is beside `project`, and `packed` is npm's report of it. */
export function useProject() {
  const scratch = mkdtempSync(join(tmpdir(), "itls package-"));
  const installed = { project: join(scratch, "project") };
  beforeAll(async () => {
    mkdirSync(installed.project);
    newProject(installed.project);
    installed.packed = await pack(scratch);
    await install(join(scratch, installed.packed.filename), installed.project);
  }, 200_000);
  afterAll(() => rmSync(scratch, { recursive: true, force: true }));
  return installed;
}
