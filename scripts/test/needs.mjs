// What `npm test` fetches and builds before it runs a test file.
import { cortexMEmulator } from "../toolchain/arm.mjs";
import { chromium } from "../toolchain/chromium.mjs";
import { pkgConfig } from "../toolchain/cmake.mjs";
import { firefox } from "../toolchain/firefox.mjs";
import { go, openssl, opensslWithMlKem, tshark } from "../toolchain/interop.mjs";
import { newerNode } from "../toolchain/node.mjs";
import { bun, deno } from "../toolchain/runtimes.mjs";
import { coapServer, curl, mosquitto, nginx, redis, sshd, valkey } from "../toolchain/servers.mjs";

const onLinux = (...items) => (process.platform === "linux" ? items : []);

/**
 * A file has the needs of every row whose key starts its path in test/.
 *
 * - `programs` are fetched first. If one cannot be had, only the tests that ask for it are skipped.
 * - `targets` are built first. If one's compiler cannot be had, the whole file is skipped.
 * - `extraTargets` are built if they can be. The tests that use one ask for its programs.
 */
export const NEEDS = {
  "addon/": { targets: ["native"] },
  "browser/": { programs: [chromium] },
  "browser/demo": { targets: ["playground"] },
  "certificates/module": { targets: process.env.ITLS_SLOW_TESTS ? ["c-tests-certificates"] : [] },
  "cli/": { programs: [redis] },
  "client/clocks": { programs: [mosquitto] },
  "device/firmware": { programs: [cortexMEmulator], targets: ["firmware"] },
  "device/posix/": { targets: ["library", "device-script"] },
  "device/timing": { programs: [cortexMEmulator], targets: ["c-tests-cortex-m4"] },
  "examples/": { programs: [mosquitto, newerNode], targets: ["playground"] },
  "examples/tutorial": { programs: [chromium] },
  "fleet/": { programs: [redis, valkey, nginx, mosquitto] },
  "fuzz/": { targets: ["fuzzer"] },
  "interop/": { programs: [openssl, go, tshark] },
  "interop/openssl-post-quantum": { programs: [opensslWithMlKem] },
  "library/": { programs: [pkgConfig], targets: ["library"] },
  "limits/quotas": { programs: [redis] },
  "mqtt/": { programs: [mosquitto] },
  "mqtt/chromium": { programs: [chromium] },
  "native/": {
    targets: ["c-tests-native", "c-tests-wasm", "c-vectors"],
    extraTargets: onLinux("c-tests-aarch64"),
  },
  "native/public": { programs: [cortexMEmulator], extraTargets: ["c-tests-cortex-m4"] },
  "onepass/browser": { programs: [chromium] },
  "package/pages": { programs: [chromium, firefox] },
  "package/tarball": { programs: [bun, deno] },
  "playground/": { programs: [chromium, firefox], targets: ["playground"] },
  "tunnel/guide": { programs: [curl] },
  "tunnel/programs": { programs: [curl, nginx, sshd, coapServer] },
  "webtransport/": { programs: [chromium, newerNode], targets: ["playground"] },
};

/** The tests in all other folders use the package itself. */
const WITHOUT_PACKAGE = ["fuzz/", "scripts/"];

/** `files` are paths in test/. */
export function needsOf(files) {
  const rows = Object.keys(NEEDS)
    .filter((start) => files.some((file) => file.startsWith(start)))
    .map((start) => NEEDS[start]);
  if (files.some((file) => !WITHOUT_PACKAGE.some((start) => file.startsWith(start)))) {
    rows.unshift({ targets: ["dist"] });
  }
  const all = (kind) => [...new Set(rows.flatMap((row) => row[kind] ?? []))];
  return { programs: all("programs"), targets: all("targets"), extraTargets: all("extraTargets") };
}
