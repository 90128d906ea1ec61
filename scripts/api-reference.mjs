// Usage: node scripts/api-reference.mjs [--no-build]. Writes docs/api/ from the source's types and doc comments.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { installAndBuild } from "./build/targets.mjs";
import { root } from "./lib/paths.mjs";
import { main } from "./lib/report.mjs";

await main(async () => {
  if (!process.argv.includes("--no-build")) await installAndBuild(["dist"]);
  // It needs TypeScript, which the build may only just have installed.
  const { referencePages } = await import("./api-reference/pages.mjs");
  const pages = await referencePages();
  const folder = join(root, "docs/api");
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  for (const [name, text] of Object.entries(pages)) writeFileSync(join(folder, name), text);
});
