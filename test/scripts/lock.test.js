import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createOnce } from "../../scripts/lib/lock.mjs";
import { scratchFolder } from "./scratch.js";

const STUCK_HALFWAY = `
  import { mkdirSync, writeFileSync } from "node:fs";
  const { createOnce } = await import(process.argv[1]);
  await createOnce(process.argv[2], (folder) => {
    mkdirSync(folder);
    writeFileSync(folder + "/half", "");
    console.log("halfway");
    return new Promise(() => {});
  });
`;

test("a run waits for a live one, and starts afresh when that is killed", async () => {
  const folder = join(scratchFolder(), "tool");
  const module = new URL("../../scripts/lib/lock.mjs", import.meta.url).href;
  const other = spawn(process.execPath, ["--input-type=module", "--eval", STUCK_HALFWAY, module, folder]);
  onTestFinished(() => other.kill("SIGKILL"));
  await once(other.stdout, "data");

  const created = createOnce(folder, () => {
    mkdirSync(folder);
    writeFileSync(join(folder, "whole"), "");
  });
  await new Promise((resolve) => setTimeout(resolve, 300));
  expect(readdirSync(folder)).toEqual(["half"]);

  other.kill("SIGKILL");
  await created;
  expect(readdirSync(folder).sort()).toEqual([".complete", "whole"]);
});
