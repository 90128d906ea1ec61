// The programs of public/, which `npm run build -- c-vectors` builds. They use the public API alone.
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test, vi } from "vitest";
import { runToEnd } from "../../scripts/device/board.mjs";
import { aarch64Emulator, cortexMCompiler } from "../../scripts/toolchain/arm.mjs";

vi.setConfig({ testTimeout: 300_000 });

const built = (path) => fileURLToPath(new URL(`../../build/${path}`, import.meta.url));
const onLinux = process.platform === "linux";

async function run(program, ...args) {
  const { stdout } = await promisify(execFile)(program, args).catch((error) => {
    throw new Error(`${error.stdout}${error.message}`);
  });
  return stdout.trim().split("\n");
}

/** How many of the cases of each part have passed. */
function passes(lines) {
  const count = (part) => lines.filter((line) => line.startsWith(part) && line.endsWith(": ok")).length;
  return {
    keys: count("keys"),
    client: count("client"),
    server: count("server"),
    onePass: count("one-pass"),
  };
}

test.for([
  ["this machine", () => run(built("device/c-vectors"))],
  ["WebAssembly", () => run(process.execPath, built("c-vectors-wasm.cjs"))],
  ["a Cortex-M4", () => runToEnd(built("cmake/cortex-m4/vectors-test.elf")), cortexMCompiler],
  ...(onLinux ? [["aarch64", () => run("qemu-aarch64", built("c-vectors-aarch64")), aarch64Emulator]] : []),
])("the vectors pass on %s, with no caches", async ([, runVectors, obtainTools]) => {
  await obtainTools?.();
  expect(passes(await runVectors())).toEqual({ keys: 6, client: 21, server: 21, onePass: 5 });
});

test("a build without any optional part is a ChaCha20 client, and refuses the rest", async () => {
  const lines = await run(built("device/c-vectors-least"));
  expect(passes(lines)).toEqual({ keys: 6, client: 1, server: 0, onePass: 0 });
  expect(lines.filter((line) => line.endsWith(": not built")).length).toBe(46);
});

test("a build for streams and two kinds of cipher has both roles", async () => {
  const lines = await run(built("device/c-vectors-stream-server"));
  const { client, server, onePass } = passes(lines);
  expect([client > 1, server, onePass]).toEqual([true, client, 0]);
  expect(lines.filter((line) => !/: (ok|not built)$/.test(line))).toEqual([]);
});

test("a build's pkg-config file tells programs what it lacks", async () => {
  await cortexMCompiler();
  const flags = readFileSync(built("cmake/cortex-m4/itls.pc"), "utf8").match(/-D\S+/g);
  expect(flags).toContain("-DITLS_WITH_SERVER=0");
  expect(flags).not.toContain("-DITLS_WITH_ONEPASS=0");
});

test.runIf(onLinux)("a build without any optional part holds none of their code", async () => {
  const parts = [
    "server_reply",
    "DTLS_RECORDS",
    "itls_onepass_seal",
    "decode_certificate_request",
    "on_certificate_verify",
    "short_gcm",
    "aes_128_ccm",
    "aes_nohw_encrypt",
  ];
  const partsIn = async (program) => {
    const names = await run("nm", "--format=just-symbols", built(program));
    return parts.filter((part) => names.includes(part));
  };
  expect([await partsIn("device/c-vectors"), await partsIn("device/c-vectors-least")]).toEqual([parts, []]);
});

test.runIf(onLinux)("the library's own code has no mutable global but what itls_init sets", async () => {
  const folder = built("cmake/native/CMakeFiles/c-vectors.dir");
  const objects = readdirSync(folder, { recursive: true }).filter((path) =>
    /(?<!test\/.*|known)\.c\.o$/.test(path),
  );
  const symbols = await run("nm", "--format=sysv", ...objects.map((path) => `${folder}/${path}`));
  const mutable = symbols.filter((line) => /\|\.t?(bss|data)(?!\.rel\.ro)/.test(line));
  expect(mutable.map((line) => line.split(/[ |]/)[0]).sort()).toEqual(["is_set_up", "p1_point", "p2_point"]);
});

test("separate contexts work on separate threads, under ThreadSanitizer", async () => {
  // 28 jobs from the server that defers them, and 70 from both roles in the context that hands them all out.
  expect(await run(built("c-threads"))).toEqual(["3 threads succeeded, and 98 jobs ran on others"]);
});

test("which does see a context that two threads share", async () => {
  await expect(run(built("c-threads"), "shared")).rejects.toThrow("ThreadSanitizer: data race");
});
