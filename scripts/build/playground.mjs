import { cpSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { withScratch } from "../lib/files.mjs";
import { root } from "../lib/paths.mjs";
import { step } from "../lib/report.mjs";
import { installPackages } from "../toolchain/packages.mjs";
import { bundle } from "./bundle.mjs";
import { thirdPartyNotices } from "./notices.mjs";

const ENTRIES = {
  main: "playground/main.ts",
  worker: "playground/worker/main.ts",
  charts: "playground/views/sweep-chart.ts",
  style: "playground/styles/index.css",
};

export async function buildPlayground() {
  await installPackages();
  await step("building the playground", () =>
    withScratch(join(root, "build"), async (scratch) => {
      const draft = join(scratch, "playground");
      const { inputs } = await bundle({ entryPoints: ENTRIES, outdir: draft, minify: true });
      cpSync(join(root, "playground/public"), draft, { recursive: true });
      cpSync(join(root, "LICENSE"), join(draft, "LICENSE.txt"));
      writeFileSync(join(draft, "THIRD-PARTY-NOTICES.txt"), await thirdPartyNotices(Object.keys(inputs)));
      rmSync(join(root, "playground/dist"), { recursive: true, force: true });
      renameSync(draft, join(root, "playground/dist"));
    }),
  );
}
