import { join } from "node:path";
import { expect, test } from "vitest";
import { versionOf } from "../../scripts/toolchain/interop.mjs";
import { scratchFolder } from "./scratch.js";

test.each([
  ["OpenSSL 3.0.19 27 Jan 2026", "OpenSSL ", 300],
  ["OpenSSL 1.1.1w  11 Sep 2023", "OpenSSL ", 101],
  ["LibreSSL 3.3.6", "OpenSSL ", 0],
  ["go version go1.19.8 linux/amd64", "go version go", 119],
])("the version in %j", (banner, prefix, version) => {
  const folder = scratchFolder({ program: `#!/bin/sh\necho "${banner}"\n` }, 0o755);
  expect(versionOf(join(folder, "program"), prefix)).toBe(version);
});

test("a program that cannot start has no version", () => {
  expect(versionOf(join(scratchFolder(), "missing"), "OpenSSL ")).toBe(0);
});
