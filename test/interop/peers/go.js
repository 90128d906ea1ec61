// Go's crypto/tls, through go-peer.go.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll } from "vitest";
import { run } from "../../../scripts/lib/process.mjs";
import { go as findGo, versionOf } from "../../../scripts/toolchain/interop.mjs";
import { SUITES } from "../../../ts/options/algorithms.js";
import { EXPORTER, GROUP_IDS, portOf, startProcess } from "./peer.js";

const compiler = await findGo();
const version = versionOf(compiler, "go version go");
const GO_GROUP_IDS = { ...GROUP_IDS, SecP384r1MLKEM1024: 0x11ed };

// From 1.24 on, Go ignores the order it is given, and only a hybrid comes before the groups that iTLS has. Until
// 1.26 its one hybrid is among them.
function decoyFor() {
  if (version < 124) return "P-384";
  return version < 126 ? undefined : "SecP384r1MLKEM1024";
}

function sessionOf({ stdin, stdout, stderr }) {
  return {
    report: async () => JSON.parse((await stderr.shows(/^secured (.+)\n/m))[1]),
    send: (text) => stdin.write(text),
    received: (text) => stdout.shows(text),
    close: () => stdin.end(),
    closedCleanly: () => stderr.shows("closed cleanly\n"),
    failed: (pattern) => stderr.shows(pattern),
  };
}

/** Builds the program for the test file, and returns the peer. */
export function useGo() {
  let folder;
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "itls-go-"));
    const source = fileURLToPath(new URL("go-peer.go", import.meta.url));
    await run(compiler, ["build", "-o", join(folder, "peer"), source], { env: { CGO_ENABLED: "0" } });
  }, 300_000);
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  // Go's TLS 1.3 suites cannot be set, so `suite` is left to the other side.
  function start(options) {
    const groups = options.groups?.map((name) => GO_GROUP_IDS[name]);
    return startProcess(join(folder, "peer"), [JSON.stringify({ ...options, groups, exporter: EXPORTER })]);
  }

  return {
    suites: SUITES.filter((suite) => !suite.includes("CCM")),
    startsKeyUpdate: false,
    serverCloses: true,
    dropsMiddleboxMode: false,
    // Go 1.19.8 adds the retry to its transcript twice when it renews a binder.
    failsRetryWithTicket: version < 121,
    lacksCertificateRequired: version < 121,
    hasMlKem: version >= 124,
    decoyFor,
    async serve(options) {
      const child = start(options);
      const [, address] = await child.stderr.shows(/^listening (\S+)\n/m);
      return { url: `tcp://${address}`, ...sessionOf(child) };
    },
    dial: async (url, options) => sessionOf(start({ ...options, dial: `127.0.0.1:${portOf(url)}` })),
  };
}
