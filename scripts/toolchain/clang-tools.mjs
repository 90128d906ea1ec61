import { join } from "node:path";
import { which } from "../lib/process.mjs";
import { obtain } from "./obtain.mjs";
import { TOOLS } from "./routes.mjs";

function findInstalled() {
  const nearestToPinned = (name) => which(`${name}-21`, `${name}-20`, `${name}-19`, name);
  const [format, tidy] = [nearestToPinned("clang-format"), nearestToPinned("clang-tidy")];
  return format && tidy && { format, tidy };
}

/** Resolves to the paths { format, tidy }. */
export function clangTools() {
  return obtain(TOOLS.clangTools, {
    find: findInstalled,
    fromConda: (prefix) => ({
      format: join(prefix, "bin/clang-format"),
      tidy: join(prefix, "bin/clang-tidy"),
    }),
  });
}
