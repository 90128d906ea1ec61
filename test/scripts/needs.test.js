import { join } from "node:path";
import { expect, test } from "vitest";
import { programsOf } from "../../scripts/build/targets.mjs";
import { listFiles } from "../../scripts/lib/files.mjs";
import { root } from "../../scripts/lib/paths.mjs";
import { run } from "../../scripts/lib/process.mjs";
import { NEEDS, needsOf } from "../../scripts/test/needs.mjs";
import { packageProgram } from "../../scripts/toolchain/packages.mjs";
import { TOOLS } from "../../scripts/toolchain/routes.mjs";
import { mosquitto } from "../../scripts/toolchain/servers.mjs";

test("a file needs only what its rows list", () => {
  expect(needsOf(["scripts/lock.test.js"])).toEqual({ programs: [], targets: [], extraTargets: [] });
  expect(needsOf(["mqtt/names.test.js", "keys/keys.test.js"])).toEqual({
    programs: [mosquitto],
    targets: ["dist"],
    extraTargets: [],
  });
});

test.each(Object.keys(NEEDS))("the row %s has test files, and targets that exist", (start) => {
  const files = listFiles(root, "test", /\.(test|slow)\.js$/).filter((file) =>
    file.startsWith(`test/${start}`),
  );
  expect(files).not.toEqual([]);
  const { targets, extraTargets } = needsOf([start]);
  expect(() => programsOf([...targets, ...extraTargets])).not.toThrow();
});

test("what asks for a missing program is skipped by name, and the rest runs", {
  timeout: 120_000,
}, async () => {
  const env = { ITLS_MISSING_TOOLS: TOOLS.tshark.title, NO_COLOR: "1" };
  const args = ["run", "--root", join(root, "test/scripts/without-tshark"), "--no-cache"];
  const { message } = await run(packageProgram("vitest"), args, { env }).catch((error) => error);
  expect(message.match(/(?<=itls: skipped ).*/g).sort()).toEqual([
    "parts.case.js > in a hook: needs tshark",
    "parts.case.js > in a test: needs tshark",
    "test/scripts/without-tshark/whole.case.js: needs tshark",
  ]);
  expect(message).toContain("1 failed | 1 passed | 3 skipped (5)");
});
