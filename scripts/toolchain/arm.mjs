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

/** Distributions package the C and C++ headers apart from the compiler. */
function findCortexMCompiler() {
  const cc = which("arm-none-eabi-gcc");
  return cc && spawnSync(cc, ["-E", "-x", "c++", "-"], { input: "#include <cstring>" }).status === 0;
}

export async function cortexMCompiler() {
  await obtain(TOOLS.cortexMCompiler, { find: findCortexMCompiler });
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
