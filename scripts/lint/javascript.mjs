import { run } from "../lib/process.mjs";
import { installPackages, packageProgram } from "../toolchain/packages.mjs";

async function runPackage(name, args) {
  await installPackages();
  await run(packageProgram(name), args, { stdio: "inherit" });
}

export function biome({ write }) {
  const mode = write ? ["--write", "--linter-enabled=false"] : ["--error-on-warnings"];
  return runPackage("biome", ["check", ...mode]);
}

/** That project has all of ts/ too. */
export const tsc = () => runPackage("tsc", ["--project", "playground/tsconfig.json"]);
