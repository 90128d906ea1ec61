// The reference of the `itls` command, which is its own help.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { root } from "../lib/paths.mjs";

async function sectionsOf(words) {
  const args = [join(root, "dist/cli.js"), ...words, "--help"];
  const { stdout: help } = await promisify(execFile)(process.execPath, args);
  const [, list = ""] = /^Commands:\n(.*?)(\n\n|\n$(?!.))/ms.exec(help) ?? [];
  const sections = [`## ${["itls", ...words].join(" ")}`, `\`\`\`text\n${help.trimEnd()}\n\`\`\``];
  for (const [, name] of list.matchAll(/^ {2}(?!help\b)([\w-]+)/gm)) {
    sections.push(...(await sectionsOf([...words, name])));
  }
  return sections;
}

export async function commandsPage() {
  const intro = "`node scripts/api-reference.mjs` generates this page from each command's `--help`.";
  return `${["# Commands", intro, ...(await sectionsOf([]))].join("\n\n")}\n`;
}
