// Runs every JavaScript sample of the manual as it stands, in a project that has the built package.
import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { root } from "../../scripts/lib/paths.mjs";
import { newerNode } from "../../scripts/toolchain/node.mjs";
import { scratchFolder } from "../scripts/scratch.js";
import { createPki } from "../support/pki.js";

// test/mqtt/docs.test.js and tutorial.test.js run these.
const ELSEWHERE = ["docs/mqtt.md", "docs/tutorial.md"];

const pki = await createPki();
const PRELUDE = `
  import { Authority, connect, createClient, listen } from "itls/node";
  import * as lab from "itls/lab";
  const authority = await Authority.create({ domain: "plant.example" });
  const credential = await authority.issue("gateway", { role: "both", validFor: "90d" });
  const sensorKey = credential;
  const handler = async (connection) => {
    for await (const message of connection) await connection.send(message.data);
  };
  const echo = async (connection) => {
    await connection.send("echo");
    console.log((await connection.receive()).text(), connection.peer?.kind ?? connection.state);
  };
  const certificate = ${JSON.stringify({ ...(await pki.server()), ca: pki.ca }, ["cert", "key", "ca"])};`;

/** For each sample that is a fragment: what it takes for granted, what then uses it, and what that prints. */
const FRAGMENTS = {
  "docs/connections.md 1": {
    before: `const { url } = await listen({ credential, port: 0 }, handler);
      const show = console.log;
      const render = (message) => console.log(message.data) ?? process.exit();`,
    prints: "connecting undefined\nconnected undefined\nsubscribe\n",
  },
  "docs/datagrams.md 1": {
    isOnNewerNode: true,
    // On a busy machine WebSocket could win the race.
    edit: (code) =>
      code.replace(
        /await connect\((.*) }\);/g,
        "console.log((await connect($1, headStartMs: 9000 })).reliable);",
      ),
    prints: "true\nfalse\n",
  },
  "docs/datagrams.md 2": {
    before: `const gateway = await listen({ credential, port: 0 }, handler);
      const options = { credential, peer: "gateway" };
      const routes = {};
      const site = { get: (path, route) => (routes[path] = route) };
      const fetch = (path) => new Promise((resolve) => routes[path]({}, { json: (body) => resolve(Response.json(body)) }));`,
    after: "await echo(client);",
    prints: "echo connected\n",
  },
  "docs/lab.md 2": {
    before: `const { datagramScriptFor, raceDatagrams, record } = lab;
      const { link } = lab.LINK_PRESETS["802.15.4"];`,
    after: "console.log(firstReplyMs > 0, packets.length > 0);",
    prints: "true true\n",
  },
  "docs/post-quantum.md 1": {
    before: "const { url } = await listen({ credential, port: 0 }, handler);",
    prints: "true\n",
  },
  "docs/plain-tls.md 1": {
    before: "const { cert, key, ca } = certificate;\nconst legacy = new Set();",
    after: `await echo(await connect(gateway.url, { credential, peer: "gateway" }));`,
    prints: "echo identity\n",
  },
  "docs/plain-tls.md 2": {
    before: `const { ca, ...own } = certificate;
      const servername = "localhost";
      const { url } = await listen({ certificate: { ...own, requireClientCertificate: false }, port: 0 }, handler);`,
    after: "await echo(connection);",
    prints: "echo certificate\n",
  },
  "docs/plain-tls.md 3": {
    before: `const key = crypto.getRandomValues(new Uint8Array(32));
      const keys = new Map([["meter-1", { key }]]);
      let url;`,
    edit: (code) =>
      code
        .replace("await listen(", "({ url } = await listen(")
        .replace("handler);", "handler));")
        .replace("await connect", "const connection = $&"),
    after: "await echo(connection);",
    prints: "echo psk\n",
  },
};

/** Whole programs whose output depends on the machine. */
const MEASURING = {
  "docs/costs.md 1": /^\S.*connect\(/s,
  "docs/lab.md 1": /^itls-ticket \{.*median.*tls-p256 \{/s,
};

const pages = ["README.md", ...readdirSync(join(root, "docs")).map((name) => `docs/${name}`)];
const samples = pages
  .filter((page) => page.endsWith(".md") && !ELSEWHERE.includes(page))
  .flatMap((page) =>
    [...readFileSync(join(root, page), "utf8").matchAll(/```js\n(.*?)```/gs)].map(([, code], i) => [
      `${page} ${i + 1}`,
      code,
    ]),
  );

async function run(code, node = process.execPath) {
  const cwd = scratchFolder({ "sample.mjs": code });
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(root, join(cwd, "node_modules/itls"));
  return promisify(execFile)(node, ["sample.mjs"], {
    cwd,
    env: { ...process.env, FORCE_COLOR: "0" },
    timeout: 150_000,
  });
}

test("no fragment has left the manual", () => {
  expect(samples.map(([name]) => name)).toEqual(
    expect.arrayContaining(Object.keys({ ...FRAGMENTS, ...MEASURING })),
  );
});

test.each(samples)("%s", { timeout: 180_000 }, async (name, code) => {
  const { before = "", after = "", edit = String, prints, isOnNewerNode } = FRAGMENTS[name] ?? {};
  // A whole program ends by itself, and its // lines are what it prints.
  const promised = prints ?? MEASURING[name] ?? code.match(/(?<=^\/\/ ).*\n/gm).join("");
  const fragment = [
    PRELUDE,
    before,
    edit(code).replace(/port: \d+/g, "port: 0"),
    after,
    "process.exit();",
  ].join("\n");
  const { stdout, stderr } = await run(
    prints === undefined ? code : fragment,
    isOnNewerNode ? await newerNode() : undefined,
  );
  expect([stdout, stderr]).toEqual([
    typeof promised === "string" ? promised : expect.stringMatching(promised),
    "",
  ]);
});
