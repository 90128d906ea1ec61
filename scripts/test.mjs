// Usage: node scripts/test.mjs [arguments for vitest run]
import { installAndBuild } from "./build/targets.mjs";
import { run } from "./lib/process.mjs";
import { main } from "./lib/report.mjs";
import { chromium } from "./toolchain/chromium.mjs";
import { firefox } from "./toolchain/firefox.mjs";
import { go, openssl, tshark } from "./toolchain/interop.mjs";
import { newerNode } from "./toolchain/node.mjs";
import { packageProgram } from "./toolchain/packages.mjs";
import { mosquitto, nginx, redis, valkey } from "./toolchain/servers.mjs";

await main(async () => {
  // First, so that a missing program is reported before the long part.
  const env = { ITLS_CHROMIUM: await chromium() };
  for (const obtainProgram of [firefox, openssl, go, tshark, redis, valkey, mosquitto, nginx, newerNode])
    await obtainProgram();
  await installAndBuild(["dist", "playground", "c-tests", "c-vectors", "fuzzer", "device"]);
  if (process.platform === "linux") await installAndBuild(["c-tests-aarch64"]);
  await run(packageProgram("vitest"), ["run", ...process.argv.slice(2)], { env, stdio: "inherit" });
});
