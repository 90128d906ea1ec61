// Object files, kept by content. A unit is { cwd, source, flags }, with `source` relative to `cwd`.
//
// Which headers a source includes is known only after compiling it, so there are two keys. The unit's key
// covers the compiler, the flags and the source, and names the list of files last read. The object's key
// adds the content of those files. A list that has gone stale is harmless: a file that now includes
// something else has changed, so it leads to a key that no object has.
import { existsSync, readFileSync, renameSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { hashOf, hashOfFile, readIfPresent, withScratch, writeIfChanged } from "../lib/files.mjs";
import { cacheDirectory } from "../lib/paths.mjs";
import { run } from "../lib/process.mjs";

/** The prerequisites of the Make rule that -MMD writes. */
export function parseDependencies(rule) {
  const words = rule.replaceAll("\\\n", " ").match(/(?:\\ |\S)+/g);
  return words.slice(1).map((word) => word.replace(/\\([ #])|\$(\$)/g, "$1$2"));
}

function listPath(compiler, { cwd, source, flags }) {
  const key = hashOf(compiler.version, flags, source, hashOfFile(resolve(cwd, source)));
  return join(cacheDirectory(), "objects", `${key}.json`);
}

function objectPath(compiler, { cwd, source, flags }, inputs) {
  const contents = inputs.map((input) => [input, hashOfFile(resolve(cwd, input))]);
  return join(cacheDirectory(), "objects", `${hashOf(compiler.version, flags, source, contents)}.o`);
}

/** The path of the unit's object file, if the cache has it. */
export function findObject(compiler, unit) {
  const inputs = JSON.parse(readIfPresent(listPath(compiler, unit)) ?? "null");
  if (!inputs?.every((input) => existsSync(resolve(unit.cwd, input)))) return undefined;
  const path = objectPath(compiler, unit, inputs);
  return existsSync(path) ? path : undefined;
}

/** Compiles the unit into the cache, and resolves to the path of its object file. */
export async function compileObject(compiler, unit) {
  const { cwd, source, flags } = unit;
  const object = await withScratch(join(cacheDirectory(), "objects"), async (scratch) => {
    const started = statSync(scratch).ctimeMs;
    const [draft, rule] = [join(scratch, "unit.o"), join(scratch, "unit.d")];
    // These name the checkout in order to keep it out of the object, so they are no part of the key.
    const anonymous = [`-ffile-prefix-map=${cwd}=.`, `-ffile-prefix-map=${cacheDirectory()}=cache`];
    const output = ["-MMD", "-MT", "unit", "-MF", rule, "-o", draft];
    await run(compiler.cc, [...flags, ...anonymous, ...output, "-c", source], { cwd, env: compiler.env });

    const inputs = parseDependencies(readFileSync(rule, "utf8"));
    const [list, path] = [listPath(compiler, unit), objectPath(compiler, unit, inputs)];
    // A file saved during the compilation would put old code under the new content's key, for good.
    const savedMeanwhile = (input) => {
      const changed = statSync(resolve(cwd, input)).ctimeMs;
      return changed > started && changed <= Date.now() + 1;
    };
    if (inputs.some(savedMeanwhile)) return undefined;
    renameSync(draft, path);
    await writeIfChanged(list, JSON.stringify(inputs));
    return path;
  });
  return object ?? compileObject(compiler, unit);
}
