import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { killedBy } from "../../scripts/check-mutants/hunt.mjs";
import { FOLDERS, instrument } from "../../scripts/check-mutants/instrument.mjs";
import { withScratch } from "../../scripts/lib/files.mjs";

test("each REQUIRE gets a switch of its own", () =>
  withScratch(tmpdir(), (copy) => {
    for (const folder of FOLDERS) mkdirSync(join(copy, "wasm", folder), { recursive: true });
    const path = join(copy, "wasm/record/a.c");
    writeFileSync(path, "REQUIRE(has(a, B_2) && c,\n  BAD_KEY);\nREQUIRE(d, MISUSE);\n");
    expect(instrument(copy).map(({ label }) => label)).toEqual([
      "wasm/record/a.c:1 BAD_KEY: has(a, B_2) && c",
      "wasm/record/a.c:3 MISUSE: d",
    ]);
    expect(readFileSync(path, "utf8")).toContain(
      "REQUIRE(((has(a, B_2) && c) || waives(0)),\n  BAD_KEY);\nREQUIRE(((d) || waives(1)), MISUSE);\n",
    );
  }));

test("a check that damages the module does not take others' verdicts with it", async () => {
  const [DAMAGING, MASKED, NOTICED_ONCE] = [0, 1, 2];
  const tests = [..."abcdefghij"].map((id) => ({ id, refusing: [DAMAGING, MASKED, NOTICED_ONCE] }));
  function attempt(_path, waivers) {
    let isDamaged = false;
    return Object.entries(waivers).map(([id, check]) => {
      isDamaged ||= check === DAMAGING;
      return [id, isDamaged ? "spoiled" : check === NOTICED_ONCE && id === "j" ? "failed" : "passed"];
    });
  }
  expect(await killedBy({ attempt }, { tests }, [DAMAGING, MASKED, NOTICED_ONCE])).toEqual([
    DAMAGING,
    NOTICED_ONCE,
  ]);
});
