import { join } from "node:path";
import { build, folderOf } from "../build/cmake.mjs";
import { SANITIZED } from "../build/trees.mjs";
import { listFiles } from "../lib/files.mjs";
import { root } from "../lib/paths.mjs";
import { inParallel, run } from "../lib/process.mjs";
import { newlibHeaders } from "../toolchain/arm.mjs";
import { clangTools } from "../toolchain/clang-tools.mjs";
import { jansson } from "../toolchain/jansson.mjs";
import { NODE_API_HEADERS } from "../toolchain/packages.mjs";

const cFiles = (pattern) =>
  ["wasm", "test/native", "test/fuzz", "test/device", "test/library", "scripts/bench"].flatMap((folder) =>
    listFiles(root, folder, pattern),
  );

export async function clangFormat({ write }) {
  const { format } = await clangTools();
  await run(format, [...(write ? ["-i"] : ["--dry-run", "--Werror"]), ...cFiles(/\.([ch]|cpp)$/)]);
}

/** clang-tidy reads the C library's headers from the system, where the native compiler brings them. */
async function systemHeaderFlags() {
  return process.platform === "darwin" ? ["-isysroot", (await run("xcrun", ["--show-sdk-path"])).trim()] : [];
}

/** What a file needs beyond the flags that CMake has written. */
async function flagsByFile() {
  const posixPort = [`-I${join(root, "wasm/ports/posix")}`, `-idirafter${join(await jansson(), "include")}`];
  const host = [...posixPort, `-isystem${NODE_API_HEADERS}`, ...(await systemHeaderFlags())];
  const cortexM = ["--target=thumbv7em-none-eabi", `-isystem${await newlibHeaders()}`];
  return (file) => {
    if (/^(wasm\/ports\/cortex-m\/|test\/device\/\w+\.c)/.test(file)) return cortexM;
    return file.includes("/field/simd/") ? [...host, "-DITLS_FIELD_SIMD"] : host;
  };
}

export async function clangTidy({ only }) {
  const { tidy } = await clangTools();
  // This has CMake write the compile_flags.txt that clang-tidy reads.
  await build(SANITIZED, "build.ninja");
  const flagsOf = await flagsByFile();
  // These include AWS-LC's own source, and need its private headers.
  const files = cFiles(/\.c$/).filter((file) => only.test(file) && !/^wasm\/deps\/(?!standalone)/.test(file));
  await inParallel(files, (file) =>
    run(tidy, [
      "--quiet",
      "-p",
      folderOf(SANITIZED),
      ...flagsOf(file).map((flag) => `--extra-arg=${flag}`),
      file,
    ]),
  );
}
