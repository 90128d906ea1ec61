import { defineConfig } from "vitest/config";
import { ForksPoolWorker } from "vitest/node";
import { newerNode } from "./scripts/toolchain/node.mjs";

const NEED_NEWER_NODE = "test/webtransport/**/*.test.js";

class NewerNodeWorker extends ForksPoolWorker {
  name = "newer-node";

  // Vitest has no option for the program. It forks process.execPath, before `start` first waits.
  async start() {
    const own = process.execPath;
    // Without one, the runner skips the file.
    const newer = process.env.ITLS_REQUIRE_TOOLS ? await newerNode() : await newerNode().catch(() => own);
    process.execPath = newer;
    const started = super.start();
    process.execPath = own;
    return started;
  }
}

export default defineConfig({
  test: {
    // Vitest leaves a core unused, which on two is half of them.
    maxWorkers: "100%",
    runner: process.env.ITLS_REQUIRE_TOOLS ? undefined : "./scripts/test/runner.mjs",
    // A checkout may have the addon linked into it.
    env: { ITLS_ENGINE: process.env.ITLS_ENGINE ?? "wasm" },
    testTimeout: 30_000,
    hookTimeout: 30_000,
    projects: [
      {
        extends: true,
        test: { name: "itls", include: ["test/**/*.test.{js,ts}"], exclude: [NEED_NEWER_NODE] },
      },
      {
        extends: true,
        test: {
          name: "newer-node",
          include: [NEED_NEWER_NODE],
          pool: { name: "newer-node", createPoolWorker: (options) => new NewerNodeWorker(options) },
        },
      },
    ],
  },
});
