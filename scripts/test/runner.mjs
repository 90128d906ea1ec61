// Vitest's runner, except that a test, hook or file that asks for a program which cannot be had is skipped.
import { join, relative } from "node:path";
import { TestRunner, test } from "vitest";
import { programsOf } from "../build/targets.mjs";
import { root } from "../lib/paths.mjs";
import { say } from "../lib/report.mjs";
import { obtainAll } from "../toolchain/missing.mjs";
import { newerNode } from "../toolchain/node.mjs";
import { needsOf } from "./needs.mjs";

const isMissingTool = (error) => error.name === "MissingToolsError";

function announce(name, { tools }) {
  const note = `needs ${tools.map(({ title }) => title).join("; ")}`;
  say(`skipped ${name}: ${note}`);
  return note;
}

function skipIfToolIsMissing(task) {
  const error = task.result?.errors?.find(isMissingTool);
  if (error === undefined) return;
  task.mode = "skip";
  task.result = { state: "skip", note: announce(task.fullName, error) };
}

export default class SkippingRunner extends TestRunner {
  async importFile(path, source) {
    try {
      if (process.env.ITLS_MISSING_TOOLS) {
        await obtainAll(programsOf(needsOf([relative(join(root, "test"), path)]).targets));
      }
      if (this.config.name === "newer-node") await newerNode();
      await super.importFile(path, source);
    } catch (error) {
      if (!isMissingTool(error)) throw error;
      const name = relative(root, path);
      test(name, ({ skip }) => skip(announce(name, error)));
    }
  }

  onAfterRunTask(task) {
    skipIfToolIsMissing(task);
    return super.onAfterRunTask(task);
  }

  onAfterRunSuite(suite) {
    skipIfToolIsMissing(suite);
    return super.onAfterRunSuite(suite);
  }
}
