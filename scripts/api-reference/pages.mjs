// The API reference as Markdown: one page for each entry point in package.json, and one for the command.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../lib/paths.mjs";
import { commandsPage } from "./commands.mjs";
import { withDeclarations } from "./declarations.mjs";

const SECTIONS = { Function: "Functions", Class: "Classes", Constant: "Constants", Type: "Types" };

async function entryPoints() {
  const { name, exports } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const entries = [];
  for (const [path, conditions] of Object.entries(exports)) {
    if (conditions.default?.types === undefined) continue;
    const specifier = name + path.slice(1);
    entries.push({
      specifier,
      page: `${path === "." ? name : path.slice(2).replaceAll("/", "-")}.md`,
      file: join(root, conditions.default.types),
      values: Object.keys(await import(specifier)),
    });
  }
  return entries;
}

/**
 * Gives each symbol one home: the first entry point that exports it. A type that none exports goes on the first page
 * that names it.
 */
function collect(entries, declarations) {
  const items = new Map();
  const names = new Set();
  for (const { page, file, values } of entries) {
    for (const [name, symbol] of declarations.exportsOf(file)) {
      const item = { ...declarations.describe(symbol, values.includes(name)), page, isExported: true };
      // Each platform has its own `connect`, with one description.
      const key = JSON.stringify([name, item.code, item.comment]);
      if (!items.has(symbol) && !names.has(key)) items.set(symbol, item);
      names.add(key);
    }
  }
  // A Map's iteration also visits what is added meanwhile.
  for (const { page, uses, members } of items.values()) {
    for (const symbol of [...uses, ...members.flatMap((member) => member.uses)]) {
      if (!items.has(symbol)) items.set(symbol, { ...declarations.describe(symbol, false), page });
    }
  }
  return items;
}

/** A comment cites the manual as `docs/PAGE.md#SECTION`. */
const prose = (comment) =>
  comment.replace(/\bdocs\/(([\w-]+\.md)(#[\w-]+)?)/g, (_, target) => `[${target}](../${target})`);

const oneLine = (code) =>
  code
    .replace(/\/\*\*.*?\*\//gs, "")
    .replace(/\s+/g, " ")
    .replaceAll("; }", " }")
    .replace(/^readonly /, "")
    .replace(/^(\w+\?: .*) \| undefined$/, "$1")
    .replace(/^(\w+\?: )\((\(.* => .*)\)$/, "$1$2")
    .replace(/^get (\w+)\(\)/, "$1");

function render({ specifier, page }, items) {
  const link = ({ kind, name, page: home }) =>
    `[\`${name}\`](${home === page ? "" : home}#${kind.toLowerCase()}-${name.toLowerCase()})`;
  const linksTo = (uses, self) => {
    const others = [...new Set(uses)].map((symbol) => items.get(symbol)).filter((item) => item !== self);
    return others.length > 0 ? `(${others.map(link).join(", ")})` : "";
  };
  const bullets = (members, self, indent = "") =>
    members.flatMap(({ code, comment, uses, members: inner }) => [
      `${indent}- \`${oneLine(code)}\` ${linksTo(uses, self)}`.trimEnd() +
        (comment && `<br>\n${indent}  ${prose(comment).replace(/\s+/g, " ")}`),
      ...bullets(inner, self, `${indent}  `),
    ]);
  const entry = (item) => [
    `### ${item.kind} ${item.name}`,
    item.code && `\`\`\`ts\n${item.code}\n\`\`\``,
    prose(item.comment),
    linksTo(item.uses, item).replace(/^\((.*)\)$/, "See $1."),
    bullets(item.members, item).join("\n"),
  ];

  const here = [...items.values()]
    .filter((item) => item.page === page)
    .sort((a, b) => a.name.localeCompare(b.name, "en"));
  const sections = [
    ...Object.entries(SECTIONS).map(([kind, title]) => [
      title,
      here.filter((item) => item.isExported && item.kind === kind),
    ]),
    ["Types that are not exported", here.filter((item) => !item.isExported)],
  ].filter(([, list]) => list.length > 0);
  const blocks = [
    `# ${specifier}`,
    "`node scripts/api-reference.mjs` generates this page from the source's doc comments. The [overview](../api.md) lists the other entry points.",
    sections.map(([title, list]) => `- **${title}:** ${list.map(link).join(", ")}`).join("\n"),
    ...sections.flatMap(([title, list]) => [`## ${title}`, ...list.flatMap(entry)]),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

/** The text of each page of docs/api/, by its file name. dist/ must be built. */
export async function referencePages() {
  const entries = await entryPoints();
  const items = withDeclarations(
    entries.map(({ file }) => file),
    (declarations) => collect(entries, declarations),
  );
  const pages = Object.fromEntries(entries.map((entry) => [entry.page, render(entry, items)]));
  return { ...pages, "commands.md": await commandsPage() };
}
