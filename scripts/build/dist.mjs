import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { withScratch } from "../lib/files.mjs";
import { root } from "../lib/paths.mjs";
import { ScriptError, step } from "../lib/report.mjs";
import { installPackages } from "../toolchain/packages.mjs";
import { bundle } from "./bundle.mjs";
import { addCommonJs } from "./dist-commonjs.mjs";
import { addDeclarations } from "./dist-declarations.mjs";
import { asInNode, BUNDLED, DEFINITIONS } from "./dist-dependencies.mjs";
import { addWasmFiles } from "./dist-extras.mjs";
import { thirdPartyNotices } from "./notices.mjs";

const { dependencies, peerDependencies, exports } = JSON.parse(
  readFileSync(join(root, "package.json"), "utf8"),
);
const EXTERNAL = Object.keys({ ...dependencies, ...peerDependencies }).filter(
  (name) => !BUNDLED.includes(name),
);
const BROWSER_ENTRY = "ts/index.ts";
const ENTRIES = [
  BROWSER_ENTRY,
  "ts/node.ts",
  { in: "ts/lab/index.ts", out: "lab" },
  { in: "ts/fleet/index.ts", out: "fleet" },
  { in: "ts/stores/redis.ts", out: "redis" },
  { in: "ts/mqtt/client.ts", out: "mqtt" },
  { in: "ts/mqtt/gateway.ts", out: "mqtt-gateway" },
  { in: "ts/cli/main.ts", out: "cli" },
  { in: "ts/cli/issue/worker.ts", out: "issue-worker" },
  // Nothing imports this. As an entry it gets a chunk of its own, so that a page's bundler can leave `idb` out.
  { in: "ts/stores/indexeddb.ts", out: "chunks/indexeddb" },
];

/** The output files that these lead to, themselves included. */
function reachedFrom(files, { outputs }) {
  const reached = new Set(files);
  for (const file of reached) {
    for (const { path, external } of outputs[file].imports) if (!external) reached.add(path);
  }
  return [...reached];
}

/** A page without a bundler can resolve only relative imports. */
function checkBrowserEntry(metafile) {
  const { outputs } = metafile;
  const entry = Object.keys(outputs).find((path) => outputs[path].entryPoint === BROWSER_ENTRY);
  for (const file of reachedFrom([entry], metafile)) {
    const outside = outputs[file].imports.find(({ external }) => external);
    if (outside) {
      throw new ScriptError(`${BROWSER_ENTRY} leads to an import of ${outside.path}, in ${basename(file)}.`);
    }
  }
}

/** The files that `exports` offers to require(), and their chunks, as paths in `draft`. */
function libraryFiles(draft, metafile) {
  const folder = relative(root, draft);
  const entries = JSON.stringify(exports)
    .match(/(?<=dist\/cjs\/)[\w-]+\.js/g)
    .map((name) => join(folder, name));
  return reachedFrom(entries, metafile).map((file) => relative(folder, file));
}

export async function buildDist() {
  await installPackages();
  await step("building dist", () =>
    withScratch(join(root, "build"), async (scratch) => {
      const draft = join(scratch, "dist");
      const metafile = await bundle({
        entryPoints: ENTRIES,
        outdir: draft,
        platform: "neutral",
        // What is bundled also runs in a page, so it takes a package's small build.
        conditions: ["browser"],
        external: ["node:*", ...EXTERNAL],
        plugins: [asInNode],
        define: DEFINITIONS,
      });
      checkBrowserEntry(metafile);
      await addDeclarations(draft);
      await addCommonJs(draft, libraryFiles(draft, metafile));
      addWasmFiles(draft);
      writeFileSync(
        join(draft, "THIRD-PARTY-NOTICES.txt"),
        await thirdPartyNotices(Object.keys(metafile.inputs)),
      );
      rmSync(join(root, "dist"), { recursive: true, force: true });
      renameSync(draft, join(root, "dist"));
    }),
  );
}
