// Usage: node scripts/check-native.mjs. Puts the addon through the checks that are too long for `npm test`.
import { join } from "node:path";
import { build, folderOf } from "./build/cmake.mjs";
import { installAndBuild } from "./build/targets.mjs";
import { ADDON } from "./build/trees.mjs";
import { run } from "./lib/process.mjs";
import { main, say } from "./lib/report.mjs";
import { packageProgram } from "./toolchain/packages.mjs";

await main(async () => {
  const options = { env: { ITLS_ENGINE: "native" }, stdio: "inherit" };
  await installAndBuild(["dist", "native"]);
  await build(ADDON, "c-vectors");
  say("the vectors, on the addon's field kernel");
  await run(join(folderOf(ADDON), "c-vectors"), [], options);
  await run(packageProgram("vitest"), ["run", "test/peer", "test/gateway/threads"], options);
  await run(process.execPath, ["scripts/bench.mjs", "timing"], options);
});
