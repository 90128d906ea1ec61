import { createServer } from "node:http";
import { test } from "vitest";
import { curl } from "../../scripts/toolchain/servers.mjs";
import { followGuide, readGuide } from "../fleet/guide.js";
import { closedPort, serve } from "../support/fixtures.js";

test("every command of the guide to tunnels does what it says", async () => {
  const ports = { 8000: await serve(createServer((_request, response) => response.end())) };
  for (const port of [2222, 4433, 4435, 5683, 5684, 8080]) {
    ports[port] = await closedPort();
  }
  const guide = readGuide("docs/tunnels.md", ports)
    .replace("ssh=22 ", `ssh=${ports[8000]} `)
    .replace(/^curl/m, `"${await curl()}"`);
  await followGuide(guide, 10);
}, 120_000);
