// Runs the samples of docs/mqtt.md as they stand, but for their ports.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { scratchFolder } from "../scripts/scratch.js";
import { authority, gatewayKey, sensorKey } from "../support/fixtures.js";
import { startProcess } from "../support/processes.js";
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
  const [url] = await startProcess(process.execPath, ["gateway.mjs"], { cwd }).printed(/ws:\S+(?=\n)/);

  const controlRoom = await connectClient(url, {
    itls: { credential: await authority.issue("control-room") },
  });
  await controlRoom.subscribeAsync("devices/#");
  const heard = next(controlRoom, "message");

  writeFileSync(join(cwd, "client.mjs"), clientCode.replace("ws://127.0.0.1:8883", url));
  const { status, stdout, stderr } = await startProcess(process.execPath, ["client.mjs"], { cwd }).exited;
  expect([status, stdout, stderr]).toEqual([0, /^\/\/ (.*\n)/m.exec(clientCode)[1], ""]);
  expect(stdout).toBe(`Published to ${await heard}\n`);
});
