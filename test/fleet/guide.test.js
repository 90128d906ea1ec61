// The commands of the operator's guide, as they stand there.
import { expect, test } from "vitest";
import { closedPort } from "../support/fixtures.js";
import { blocksOf, followGuide, readGuide } from "./guide.js";
import { startNginx, startRedis } from "./servers.js";

test("every command of the guide does what it says", async () => {
  const ports = { 6379: (await startRedis()).port };
  for (const port of [4433, 4434, 4435, 9464]) {
    ports[port] = await closedPort();
  }
  const guide = readGuide("docs/fleet.md", ports);
  const shell = await followGuide(guide, 25);

  const proxy = await startNginx((port) => blocksOf(guide, "nginx")[0].replace("8080", port));
  const connect = `echo hello | itls connect ws://127.0.0.1:${proxy.port} --credential keys/sensor-17.json --peer gateway`;
  expect(await shell.run(connect)).toMatchObject({ status: 0, stdout: "hello\n" });

  const served = await (await fetch(`http://127.0.0.1:${ports[9464]}/metrics`)).text();
  const listed = [...guide.split("## Metrics")[1].matchAll(/^\| (`.*?) \|/gm)].flatMap(([, names]) =>
    names.match(/\w+/g),
  );
  expect([...served.matchAll(/^# TYPE itls_(\w+)/gm)].map(([, name]) => name).sort()).toEqual(listed.sort());
}, 300_000);
