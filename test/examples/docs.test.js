import { existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";

const root = new URL("../../", import.meta.url);
const read = (path) => readFileSync(new URL(path, root), "utf8");
const docs = readdirSync(new URL("docs", root), { recursive: true }).filter((name) => name.endsWith(".md"));
const PAGES = ["README.md", "CHANGELOG.md", "examples/README.md", ...docs.map((name) => `docs/${name}`)];

test("the errors page has every code, and no other", () => {
  const codes = [...read("ts/errors.ts").matchAll(/^ {2}\| "([a-z-]+)"/gm)].map(([, code]) => code);
  const listed = [...read("docs/errors.md").matchAll(/^\| `([a-z-]+)`/gm)].map(([, code]) => code);
  expect(listed.sort()).toEqual(codes.sort());
});

test("every link between pages leads to a file", () => {
  const links = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\(([^)#:]+)(?:#[^)]*)?\)/g)].map(
      ([, target]) => new URL(target, new URL(page, root)),
    ),
  );
  expect(links.length).toBeGreaterThan(20);
  expect(links.filter((url) => !existsSync(url)).map(String)).toEqual([]);
});

test("every link to a section leads to one", () => {
  const anchorsOf = (url) =>
    [...readFileSync(url, "utf8").matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\(([^)#:]*)#([^)]*)\)/g)]
      .filter(([, target, anchor]) => !anchorsOf(new URL(target, new URL(page, root))).includes(anchor))
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test("every test that the security page names is there", () => {
  const named = [...read("docs/security.md").matchAll(/^\| \*\*(.*?)\*\*/gm)].map(([, name]) =>
    name.toLowerCase(),
  );
  const tests = [...read("test/security/properties.test.js").matchAll(/test\("(.*?):/g)].map(([, name]) =>
    name.toLowerCase(),
  );
  expect(named).toEqual([...new Set(tests)]);
});
