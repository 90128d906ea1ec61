import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { BaseSequencer, ForksPoolWorker } from "vitest/node";
import { newerNode } from "./scripts/toolchain/node.mjs";

const NEED_NEWER_NODE = "test/webtransport/**/*.test.js";
const SLOW = process.env.ITLS_SLOW_TESTS ? ["test/**/*.slow.js"] : [];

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

// With no record of an earlier run, Vitest starts large files first. These are small and slow, and would leave
// one worker running alone at the end.
const LONGEST = /test\/(native\/programs|delivery\/simulation|package\/tarball)\.test/;

class LongestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => (LONGEST.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    // Many tests wait on sockets and processes, so one worker for each core would leave the cores half idle.
    maxWorkers: availableParallelism() + 2,
    sequence: { sequencer: LongestFirst },
    runner: process.env.ITLS_REQUIRE_TOOLS ? undefined : "./scripts/test/runner.mjs",
    // A checkout may have the addon linked into it.
    env: { ITLS_ENGINE: process.env.ITLS_ENGINE ?? "wasm" },
    // Only a test that fails waits this long, so they can allow for a very busy machine.
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 25_000 } },
    projects: [
      {
        extends: true,
        test: { name: "itls", include: ["test/**/*.test.{js,ts}", ...SLOW], exclude: [NEED_NEWER_NODE] },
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
