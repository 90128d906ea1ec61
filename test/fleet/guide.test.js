// The commands of the operator's guide, as they stand there.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { closedPort } from "../support/fixtures.js";
import { startNginx, startRedis } from "./servers.js";
import { openShell, PATIENT } from "./shell.js";

const blocksOf = (page, language) =>
  [...page.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs"))].map(([, code]) => code);

test("every command of the guide does what it says", async () => {
  const ports = { 6379: (await startRedis()).port };
  for (const port of [4433, 4434, 4435, 9464]) {
    ports[port] = await closedPort();
  }
  const guide = readFileSync(join(root, "docs/fleet.md"), "utf8").replace(
    /\b\d{4}\b/g,
    (port) => ports[port] ?? port,
  );
  const steps = [
    ...blocksOf(guide, "sh")
      .join("")
      .replaceAll("\\\n", "")
      .matchAll(/^([^#\n].*)\n(?:# (.*)\n)?/gm),
  ];
  expect(steps.length).toBeGreaterThan(25);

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

  const proxy = await startNginx((port) => blocksOf(guide, "nginx")[0].replace("8080", port));
  const connect = `echo hello | itls connect ws://127.0.0.1:${proxy.port} --credential keys/sensor-17.json --peer gateway`;
  expect(await shell.run(connect)).toMatchObject({ status: 0, stdout: "hello\n" });

  const served = await (await fetch(`http://127.0.0.1:${ports[9464]}/metrics`)).text();
  const listed = [...guide.split("## Metrics")[1].matchAll(/^\| (`.*?) \|/gm)].flatMap(([, names]) =>
    names.match(/\w+/g),
  );
  expect([...served.matchAll(/^# TYPE itls_(\w+)/gm)].map(([, name]) => name).sort()).toEqual(listed.sort());
}, 300_000);
