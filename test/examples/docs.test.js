import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";

const root = new URL("../../", import.meta.url);
const read = (path) => readFileSync(new URL(path, root), "utf8");

test("the README's example prints what it says, and ends by itself", async () => {
  const [, code] = /```js\n(.*?)```/s.exec(read("README.md"));
  const promised = [...code.matchAll(/^\/\/ (.*\n)/gm)].map(([, line]) => line).join("");
  const options = { cwd: fileURLToPath(root) };
  const { stdout, stderr } = await promisify(execFile)(
    process.execPath,
    ["--input-type=module", "-e", code],
    options,
  );
  expect([stdout, stderr, promised.length > 0]).toEqual([promised, "", true]);
});

test("the errors page has every code, and no other", () => {
  const codes = [...read("ts/errors.ts").matchAll(/^ {2}\| "([a-z-]+)"/gm)].map(([, code]) => code);
  const listed = [...read("docs/errors.md").matchAll(/^\| `([a-z-]+)`/gm)].map(([, code]) => code);
  expect(listed.sort()).toEqual(codes.sort());
});

test("every link between pages leads to a file", () => {
  const docs = readdirSync(new URL("docs", root)).filter((name) => name.endsWith(".md"));
  const links = ["README.md", "examples/README.md", ...docs.map((name) => `docs/${name}`)].flatMap((page) =>
    [...read(page).matchAll(/\]\(([^)#:]+)(?:#[^)]*)?\)/g)].map(
      ([, target]) => new URL(target, new URL(page, root)),
    ),
  );
  expect(links.length).toBeGreaterThan(20);
  expect(links.filter((url) => !existsSync(url)).map(String)).toEqual([]);
});
