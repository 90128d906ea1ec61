// Runs the samples of docs/mqtt.md as they stand, but for their ports.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { scratchFolder } from "../scripts/scratch.js";
import { authority, gatewayKey, sensorKey } from "../support/fixtures.js";
import { startMosquitto } from "./mosquitto.js";
import { connectClient, next } from "./support.js";

const page = readFileSync(join(root, "docs/mqtt.md"), "utf8");
const [conf, acl, gatewayCode, clientCode, ...others] = [...page.matchAll(/```\w+\n(.*?)```/gs)].map(
  ([, text]) => text,
);

test("the page's broker, gateway and client work together", async () => {
  expect(others).toEqual([]);
  const [listener, settings, aclLine] = conf.split("\n");
  expect([listener, aclLine]).toEqual(["listener 1883 127.0.0.1", "acl_file acl"]);
  const broker = await startMosquitto({ acl, settings });

  const cwd = scratchFolder({
    "gateway.json": gatewayKey.export(),
    "sensor-17.json": sensorKey.export(),
    "gateway.mjs": gatewayCode
      .replace("1883", "BROKER")
      .replace("8883", "0")
      .replace("BROKER", broker.address.port),
  });
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(root, join(cwd, "node_modules/itls"));
  symlinkSync(join(root, "node_modules/mqtt"), join(cwd, "node_modules/mqtt"));
  const gateway = spawn(process.execPath, ["gateway.mjs"], { cwd, stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => gateway.kill());
  const [url] = /ws:\S+/.exec((await once(gateway.stdout, "data"))[0]);

  const controlRoom = await connectClient(url, {
    itls: { credential: await authority.issue("control-room") },
  });
  await controlRoom.subscribeAsync("devices/#");
  const heard = next(controlRoom, "message");

  writeFileSync(join(cwd, "client.mjs"), clientCode.replace("ws://127.0.0.1:8883", url));
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ["client.mjs"], { cwd });
  expect([stdout, stderr]).toEqual([/^\/\/ (.*\n)/m.exec(clientCode)[1], ""]);
  expect(stdout).toBe(`Published to ${await heard}\n`);
});
