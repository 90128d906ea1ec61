// Usage: node scripts/test.mjs [arguments for vitest run]
// With ITLS_REQUIRE_TOOLS=1, a program that cannot be had is a failure. Otherwise its tests are skipped.
import { join, relative } from "node:path";
import { installAndBuild, programsOf } from "./build/targets.mjs";
import { listFiles } from "./lib/files.mjs";
import { root } from "./lib/paths.mjs";
import { run } from "./lib/process.mjs";
import { main, say } from "./lib/report.mjs";
import { needsOf } from "./test/needs.mjs";
import { missingAmong } from "./toolchain/missing.mjs";
import { installPackages, packageProgram } from "./toolchain/packages.mjs";

const PACKAGE_TARGETS = ["dist", "playground"];

/** The files that these arguments choose, as paths in test/. */
async function chosenFiles(args) {
  const tests = join(root, "test");
  if (args.length === 0) return listFiles(tests, ".", /\.test\.js$/).map((path) => path.slice(2));
  await installPackages();
  const listed = await run(packageProgram("vitest"), ["list", ...args, "--filesOnly", "--json"]);
  return JSON.parse(listed).map(({ file }) => relative(tests, file));
}

/** Resolves to the error that names the missing tools, if tests can run without them. */
async function prepare({ programs, targets, extraTargets }) {
  const packageTargets = PACKAGE_TARGETS.filter((target) => targets.includes(target));
  const others = [...targets, ...extraTargets].filter((target) => !packageTargets.includes(target));
  // The package compiles while the other programs are installed.
  const [built, fetched, installed] = await Promise.allSettled([
    installAndBuild(packageTargets),
    missingAmong([...programsOf([...packageTargets, ...others]), ...programs]),
    installPackages(),
  ]);
  const missing = fetched.value;
  if (missing && (process.env.ITLS_REQUIRE_TOOLS || built.reason?.tools)) throw missing;
  const failure = [built, fetched, installed].find(({ status }) => status === "rejected");
  if (failure) throw failure.reason;

  // From here on, neither this process nor a test tries again to install them.
  process.env.ITLS_MISSING_TOOLS = missing?.tools.map(({ title }) => title).join("\n") ?? "";
  const buildable = [];
  for (const target of others) {
    if (!missing || !(await missingAmong(programsOf([target])))) buildable.push(target);
  }
  await installAndBuild(buildable);
  return missing;
}

await main(async () => {
  const args = process.argv.slice(2);
  const files = await chosenFiles(args);
  const missing = await prepare(needsOf(files));
  try {
    await run(packageProgram("vitest"), ["run", ...args], { stdio: "inherit" });
  } finally {
    if (missing) say(`the tests that need them were skipped, because ${missing.message}`);
  }
});
