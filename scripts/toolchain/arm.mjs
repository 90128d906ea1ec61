// The cross-compilers for Arm, in the form of compilers.mjs, and the emulators that run their programs.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { root } from "../lib/paths.mjs";
import { which } from "../lib/process.mjs";
import { obtain } from "./obtain.mjs";
import { TOOLS } from "./routes.mjs";

const withToolchainFile = (name) => ({
  variables: { CMAKE_TOOLCHAIN_FILE: join(root, "wasm/cmake/toolchains", `${name}.cmake`) },
});

/** Distributions package the C and the C++ headers apart from the compiler, and this needs all three. */
function findNewlib() {
  const { stdout } = spawnSync("arm-none-eabi-gcc", ["-M", "-x", "c++", "-"], {
    input: "#include <cstring>",
  });
  return /(\S+)\/string\.h/.exec(stdout)?.[1];
}

/** Resolves to the folder of the Cortex-M's C headers. */
export const newlibHeaders = () => obtain(TOOLS.cortexMCompiler, { find: findNewlib });

export async function cortexMCompiler() {
  await newlibHeaders();
  return withToolchainFile("cortex-m4");
}

export const cortexMEmulator = () => obtain(TOOLS.cortexMEmulator, { find: () => which("qemu-system-arm") });

export function aarch64Emulator() {
  return obtain(TOOLS.aarch64, { find: () => which("aarch64-linux-gnu-g++") && which("qemu-aarch64") });
}

export async function aarch64Compiler() {
  await aarch64Emulator();
  return withToolchainFile("aarch64-linux");
}
