import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { referencePages } from "../../scripts/api-reference/pages.mjs";
import { root } from "../../scripts/lib/paths.mjs";

const STALE = "is stale: run node scripts/api-reference.mjs";

test("docs/api is what the source and the commands' help give", { timeout: 180_000 }, async () => {
  const pages = await referencePages();
  const folder = join(root, "docs/api");
  expect(readdirSync(folder).sort(), `docs/api ${STALE}`).toEqual(Object.keys(pages).sort());
  for (const [name, text] of Object.entries(pages)) {
    expect(readFileSync(join(folder, name), "utf8"), `docs/api/${name} ${STALE}`).toBe(text);
  }
});
