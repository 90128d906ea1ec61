// The licence notices of everything that ends up inside dist/, read from the sources that were built.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../lib/paths.mjs";
import { ScriptError } from "../lib/report.mjs";
import { emscripten } from "../toolchain/compilers.mjs";
import { librarySources } from "../toolchain/sources.mjs";

async function libraryNotices() {
  const sources = await librarySources();
  return [
    ["mcl", join(sources, "mcl/COPYRIGHT")],
    ["AWS-LC", join(sources, "aws-lc/LICENSE")],
    ["Fiat Cryptography, part of AWS-LC", join(sources, "aws-lc/third_party/fiat/LICENSE")],
  ];
}

async function runtimeNotices() {
  const { home } = await emscripten();
  const parts = [
    ["Emscripten's runtime", "LICENSE"],
    ["musl, Emscripten's C library", "system/lib/libc/musl/COPYRIGHT"],
    ["LLVM compiler-rt", "system/lib/compiler-rt/LICENSE.TXT"],
  ];
  // Distributions move licence files out of the program's folder.
  const moved = ["/usr/share/doc/emscripten/copyright", "/usr/share/licenses/emscripten/LICENSE"];
  return parts.map(([title, file]) => [
    title,
    [join(home, file), join(home, "..", file), ...moved].find(existsSync),
  ]);
}

function packageNotices(bundledFiles) {
  const folders = bundledFiles
    .map((file) => file.match(/^.*node_modules\/((?:@[^/]+\/)?[^/]+)/))
    .filter(Boolean);
  return [...new Map(folders.map(([folder, name]) => [name, join(root, folder)]))].map(([name, folder]) => {
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    return [name, file && join(folder, file)];
  });
}

function joinNotices(notices) {
  const missing = notices.find(([, path]) => !path);
  if (missing) throw new ScriptError(`cannot find the licence file of ${missing[0]}.`);
  const rule = "#".repeat(80);
  const sections = [...new Set(notices.map(([, path]) => path))].map((path) => {
    const titles = notices.filter((notice) => notice[1] === path).map(([title]) => title);
    return `${rule}\n${titles.join("\n")}\n${rule}\n\n${readFileSync(path, "utf8").trimEnd()}\n`;
  });
  return ["The files of this package contain the following software.\n", ...sections].join("\n");
}

/** `bundledFiles` are the bundler's inputs, relative to the checkout. */
export async function thirdPartyNotices(bundledFiles) {
  return joinNotices([
    ...(await libraryNotices()),
    ...(await runtimeNotices()),
    ...packageNotices(bundledFiles),
  ]);
}

export async function addonNotices() {
  const xbyak = [
    "Xbyak, by mcl's author and under its licence",
    join(await librarySources(), "mcl/COPYRIGHT"),
  ];
  return joinNotices([...(await libraryNotices()), xbyak]);
}
