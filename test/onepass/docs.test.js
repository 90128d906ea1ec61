import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";

const page = readFileSync(`${root}/docs/one-pass.md`, "utf8");
const run = (code) =>
  promisify(execFile)(process.execPath, ["--input-type=module", "-e", code], {
    cwd: root,
    env: { ...process.env, FORCE_COLOR: "0" },
  });

test("the page's example prints what it says, and ends by itself", { timeout: 60_000 }, async () => {
  const [, code] = /```js\n(.*?)```/s.exec(page);
  const promised = code.match(/(?<=^\/\/ ).*\n/gm).join("");
  expect(await run(code)).toEqual({ stdout: promised, stderr: "" });
});
