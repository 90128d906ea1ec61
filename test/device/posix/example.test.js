// Builds and runs the example of docs/devices.md, with the page's own commands.
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../../scripts/lib/paths.mjs";
import { nativeCompiler } from "../../../scripts/toolchain/compilers.mjs";
import { itls } from "../../cli/operator.js";
import { scratchFolder } from "../../scripts/scratch.js";
import { sensorKey, startGateway } from "../../support/fixtures.js";
import { start, urlOf } from "./programs.js";

const page = readFileSync(join(root, "docs/devices.md"), "utf8").replaceAll("\\\n", "");
const argumentsOf = (command) => page.match(new RegExp(`^${command} (.*)`, "m"))[1].split(/ +/);

test("the example fits in 60 lines, and its second run is 0-RTT", { timeout: 120_000 }, async () => {
  const [, source] = page.match(/```c\n(.*?)```/s);
  expect(source.split("\n").length).toBeLessThanOrEqual(60);
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "reading.c"), source);
  writeFileSync(join(cwd, "sensor-17.json"), sensorKey.export());
  for (const folder of ["wasm", "build"]) symlinkSync(join(root, folder), join(cwd, folder));
  const exporting = argumentsOf("itls export").map((word) => (word.includes(".") ? join(cwd, word) : word));
  expect((await itls(["export", ...exporting])).status).toBe(0);
  const { CMAKE_C_COMPILER: cc } = (await nativeCompiler()).variables;
  const compiled = await start(cc, [...argumentsOf("cc"), "-Wall", "-Wextra", "-Werror"], { cwd });
  expect(compiled).toMatchObject({ status: 0, stderr: "" });

  const gateway = await startGateway({}, async (connection) => {
    for await (const { data, early } of connection) await connection.send(`${data}, ${early || "late"}`);
  });
  const run = async () => (await start(join(cwd, "reading"), [urlOf(gateway)], { cwd })).stdout;
  expect([await run(), await run()]).toEqual([
    "The gateway says: 21.5 C, late\nDone.\n",
    "The gateway says: 21.5 C, ticket\nDone.\n",
  ]);
  await gateway.close();
  expect(await run()).toBe("UNREACHABLE\n");
});
