// Runs the commands of a guide, as they stand there.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { openShell, PATIENT } from "./shell.js";

export const blocksOf = (page, language) =>
  [...page.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs"))].map(([, code]) => code);

/** `ports` has the one to use in place of each that the page names. */
export const readGuide = (path, ports) =>
  readFileSync(join(root, path), "utf8").replace(/\b\d{4}\b/g, (port) => ports[port] ?? port);

/** A comment below a command is what it prints. Resolves to the shell. */
export async function followGuide(guide, leastSteps) {
  const steps = [
    ...blocksOf(guide, "sh")
      .join("")
      .replaceAll("\\\n", "")
      .matchAll(/^([^#\n].*)\n(?:# (.*)\n)?/gm),
  ];
  expect(steps.length).toBeGreaterThan(leastSteps);

  const shell = openShell();
  for (const [, line, promised] of steps) {
    const [, variable, value] = /^export (\w+)="(.*)"$/.exec(line) ?? [];
    if (variable !== undefined) {
      shell.env[variable] = value;
    } else if (line.endsWith(" &")) {
      await shell.start(line.slice(0, -2));
    } else if (promised === undefined) {
      expect(await shell.run(line), line).toMatchObject({ status: 0 });
    } else {
      // What a running service has yet to notice takes a moment.
      const [status, stream] = promised.startsWith("error:") ? [1, "stderr"] : [0, "stdout"];
      await expect
        .poll(() => shell.run(line), { ...PATIENT, message: line })
        .toMatchObject({ status, [stream]: expect.stringContaining(promised) });
    }
  }
  return shell;
}
