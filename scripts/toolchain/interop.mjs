// The other implementations that test/interop talks to. Each function resolves to a program's path.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { isProgram, which } from "../lib/process.mjs";
import { obtain } from "./obtain.mjs";
import { TOOLS } from "./routes.mjs";

const HOMEBREW_OPENSSL = ["/opt/homebrew", "/usr/local"].map(
  (prefix) => `${prefix}/opt/openssl@3/bin/openssl`,
);

/** The major and minor version in what `program version` prints after `prefix`, as one number: 1.19 is 119. */
export function versionOf(program, prefix) {
  const { stdout } = spawnSync(program, ["version"], { encoding: "utf8" });
  const [, major = 0, minor = 0] = new RegExp(`^${prefix}(\\d+)\\.(\\d+)`).exec(stdout ?? "") ?? [];
  return 100 * Number(major) + Number(minor);
}

function findRecent(paths, prefix, oldest) {
  return paths.find((path) => path && isProgram(path) && versionOf(path, prefix) >= oldest);
}

export function openssl() {
  return obtain(TOOLS.openssl, {
    // What macOS calls openssl is LibreSSL, which has no TLS 1.3 PSKs.
    find: () => findRecent([which("openssl"), ...HOMEBREW_OPENSSL], "OpenSSL ", 300),
    fromConda: (prefix) => join(prefix, "bin/openssl"),
  });
}

export function opensslWithMlKem() {
  return obtain(TOOLS.opensslWithMlKem, {
    find: () => findRecent([which("openssl"), ...HOMEBREW_OPENSSL], "OpenSSL ", 305),
    fromConda: (prefix) => join(prefix, "bin/openssl"),
  });
}

export function go() {
  return obtain(TOOLS.go, {
    find: () => findRecent([which("go"), "/usr/local/go/bin/go"], "go version go", 119),
    fromConda: (prefix) => join(prefix, "bin/go"),
  });
}

export function tshark() {
  return obtain(TOOLS.tshark, {
    find: () => which("tshark", "/Applications/Wireshark.app/Contents/MacOS/tshark"),
  });
}
