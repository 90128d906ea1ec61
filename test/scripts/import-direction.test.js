import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { packageProgram } from "../../scripts/toolchain/packages.mjs";
import { scratchFolder } from "./scratch.js";

function isAllowed(file, specifier) {
  const cwd = scratchFolder({
    "biome.json": readFileSync(join(root, "biome.json")),
    ".gitignore": readFileSync(join(root, ".gitignore")),
    [file]: `import { thing } from "${specifier}";\n\nthing();\n`,
  });
  const { status, stderr } = spawnSync(packageProgram("biome"), ["lint", file], { cwd, encoding: "utf8" });
  if (status !== 0) expect(stderr).toContain("noRestrictedImports");
  return status === 0;
}

test.each([
  ["playground/page.ts", "../ts/lab/link.js"],
  ["playground/page.ts", "../ts/index.js"],
  ["ts/cli/main.ts", "../stores/file.js"],
  ["ts/node.ts", "./transports/tcp.js"],
  ["ts/lab/link.ts", "../gateway/gateway.js"],
  ["ts/client/client.ts", "../keys/credential.js"],
  ["ts/gateway/gateway.ts", "./index.js"],
  ["ts/transports/tcp/sockets.ts", "../connection/carrier.js"],
  ["ts/transports/tcp/sockets.ts", "node:net"],
  ["ts/engine/load.ts", "../errors.js"],
  ["ts/util/bytes.ts", "../errors.js"],
])("%s may import %s", (file, specifier) => {
  expect(isAllowed(file, specifier)).toBe(true);
});

test.each([
  ["playground/page.ts", "../ts/stores/memory.js"],
  ["ts/lab/link.ts", "../cli/main.js"],
  ["ts/client/client.ts", "../gateway/gateway.js"],
  ["ts/client/client.ts", "../stores/memory.js"],
  ["ts/gateway/gateway.ts", "../client/client.js"],
  ["ts/gateway/deep/replay.ts", "../../transports/tcp.js"],
  ["ts/gateway/gateway.ts", "node:fs/promises"],
  ["ts/endpoint/endpoint.ts", "ws"],
  ["ts/endpoint/endpoint.ts", "../connection/carrier.js"],
  ["ts/options/settings.ts", "../endpoint/endpoint.js"],
  ["ts/delivery/session.ts", "../connection/connection.js"],
  ["ts/keys/authority.ts", "../connection/endpoint.js"],
  ["ts/keys/authority.ts", "../index.js"],
  ["ts/engine/load.ts", "../keys/authority.js"],
  ["ts/stores/file.ts", "../client/tickets.js"],
  ["ts/errors.ts", "./engine/load.js"],
  ["ts/index.ts", "node:crypto"],
  ["ts/index.ts", "./node.js"],
  ["ts/gateway/gateway.ts", "../fleet/log.js"],
  ["ts/lifecycle/renew.ts", "node:fs"],
  ["ts/mqtt/client.ts", "node:net"],
  ["ts/onepass/opener.ts", "../gateway/gateway.js"],
])("%s may not import %s", (file, specifier) => {
  expect(isAllowed(file, specifier)).toBe(false);
});
