// Usage: node scripts/lint.mjs [--write] [biome] [tsc] [clang-format] [clang-tidy] [--only=PATTERN]
import { main, ScriptError, say, step } from "./lib/report.mjs";
import { clangFormat, clangTidy } from "./lint/c.mjs";
import { biome, tsc } from "./lint/javascript.mjs";

const FORMATTERS = { biome, "clang-format": clangFormat };
const CHECKS = { ...FORMATTERS, tsc, "clang-tidy": clangTidy };

await main(async () => {
  const write = process.argv.includes("--write");
  const tools = write ? FORMATTERS : CHECKS;
  const only = new RegExp(
    process.argv.find((each) => each.startsWith("--only="))?.slice("--only=".length) ?? ".",
  );
  const named = process.argv.slice(2).filter((argument) => !/^--(write$|only=)/.test(argument));
  const unknown = named.find((name) => !Object.hasOwn(tools, name));
  if (unknown !== undefined) {
    throw new ScriptError(`there is no tool "${unknown}". Choose from: ${Object.keys(tools).join(", ")}.`);
  }
  const failed = [];
  for (const name of named.length > 0 ? named : Object.keys(tools)) {
    try {
      await step(`running ${name}`, () => tools[name]({ write, only }));
    } catch (error) {
      if (!(error instanceof ScriptError)) throw error;
      say(error.message);
      failed.push(name);
    }
  }
  if (failed.length > 0) throw new ScriptError(`not passing: ${failed.join(", ")}`);
});
