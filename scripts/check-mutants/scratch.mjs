import { cpSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { withScratch } from "../lib/files.mjs";
import { root } from "../lib/paths.mjs";

const PARTS = ["package.json", "tsconfig.json", "scripts", "test", "ts", "wasm"];

/** Gives `work` a copy of the checkout, so that a module with switches never lands in the real one. */
export function withCopy(work) {
  return withScratch(tmpdir(), (copy) => {
    for (const part of PARTS) cpSync(join(root, part), join(copy, part), { recursive: true });
    symlinkSync(join(root, "node_modules"), join(copy, "node_modules"));
    return work(copy);
  });
}
