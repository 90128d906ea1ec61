import { existsSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { hashOf, hashOfFile, produce, readIfPresent, writeIfChanged } from "../lib/files.mjs";
import { cacheDirectory, root } from "../lib/paths.mjs";
import { inParallel, run } from "../lib/process.mjs";
import { step } from "../lib/report.mjs";
import { compileObject, findObject } from "./object-cache.mjs";

/** Resolves to one list of object files for each list of units. All share one queue, to keep cores busy. */
export async function compile(compiler, groups) {
  const objects = new Map(groups.flat().map((unit) => [unit, findObject(compiler, unit)]));
  const missing = groups.flat().filter((unit) => !objects.get(unit));
  let finished = 0;
  const compileOne = async (unit) => {
    objects.set(unit, await compileObject(compiler, unit));
    finished++;
  };
  if (missing.length > 0) {
    await step(
      `compiling ${missing.length} of ${objects.size} files (${compiler.name})`,
      () => inParallel(missing, compileOne),
      () => `${finished} of ${missing.length}, `,
    );
  }
  return groups.map((units) => units.map((unit) => objects.get(unit)));
}

/** Resolves to a static archive, from which a link takes only the members that it needs. */
export async function archive(compiler, objects) {
  const path = join(cacheDirectory(), "objects", `${hashOf(objects.map((object) => basename(object)))}.a`);
  if (!existsSync(path)) {
    await produce(path, (draft) => run(compiler.ar, ["rcs", draft, ...objects], { env: compiler.env }));
  }
  return path;
}

/** Links `output` unless it is already the result of these inputs, whose names are their keys. */
export async function link(compiler, output, inputs, flags) {
  const stamp = join(root, "build", ".stamps", basename(output));
  const key = () => hashOf(compiler.version, inputs, flags, hashOfFile(output));
  if (existsSync(output) && readIfPresent(stamp) === key()) return;
  await step(`linking ${relative(root, output)}`, () =>
    produce(output, (draft) => run(compiler.cc, [...inputs, ...flags, "-o", draft], { env: compiler.env })),
  );
  await writeIfChanged(stamp, key());
}
