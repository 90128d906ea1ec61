// The package itls-native, in build/itls-native/, and a link to it in node_modules.
import { cpSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../lib/paths.mjs";
import { say } from "../lib/report.mjs";
import { build, folderOf } from "./cmake.mjs";
import { addonNotices } from "./notices.mjs";
import { ADDON } from "./trees.mjs";

const FOLDER = join(root, "build", "itls-native");
const BINARY = "itls-native.node";

// A thread loads the addon by its path.
const INDEX = `"use strict";
const path = require.resolve("./${BINARY}");
module.exports = { ...require(path), path };
`;

function manifest() {
  const { version, license, engines } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  return {
    name: "itls-native",
    version,
    description: "Native pairings and ciphers for itls, which uses this package when it is installed",
    license,
    engines,
    main: "index.js",
    os: [process.platform],
    cpu: [process.arch],
  };
}

export async function buildNative() {
  await build(ADDON, "itls-native");
  mkdirSync(FOLDER, { recursive: true });
  // Writing over the binary would break a process that has it loaded.
  cpSync(join(folderOf(ADDON), BINARY), join(FOLDER, "new"));
  renameSync(join(FOLDER, "new"), join(FOLDER, BINARY));
  cpSync(join(root, "LICENSE"), join(FOLDER, "LICENSE"));
  writeFileSync(join(FOLDER, "THIRD-PARTY-NOTICES.txt"), await addonNotices());
  writeFileSync(join(FOLDER, "index.js"), INDEX);
  writeFileSync(join(FOLDER, "package.json"), `${JSON.stringify(manifest(), null, 2)}\n`);
  const link = join(root, "node_modules", "itls-native");
  rmSync(link, { recursive: true, force: true });
  symlinkSync("../build/itls-native", link, "dir");
  say("build/itls-native is linked into this checkout. `npm pack ./build/itls-native` makes its tarball.");
}
