import { randomBytes } from "node:crypto";
import { test } from "vitest";
import { opensslWithMlKem } from "../../scripts/toolchain/interop.mjs";
import { meetClient, meetServer, NAMELESS } from "./cases/common.js";
import { describePostQuantum, expectGroup, HYBRID } from "./cases/post-quantum.js";
import { opensslAt } from "./peers/openssl.js";

const openssl = opensslAt(await opensslWithMlKem());

describePostQuantum(openssl);

test("a gateway that requires it asks for the share that a client has left out", async () => {
  await expectGroup(
    await meetClient(openssl, { groups: ["X25519", HYBRID] }, { postQuantum: "require" }),
    HYBRID,
    1,
  );
});

const psk = { identity: "meter-1", key: randomBytes(32) };
const theirs = {
  psk,
  suite: "TLS_AES_128_GCM_SHA256",
  groups: [HYBRID],
  certificate: undefined,
  ca: undefined,
};

test("a client has it with an external PSK", async () => {
  const ours = { ...NAMELESS, fallback: false, psk, postQuantum: "require" };
  await expectGroup(await meetServer(openssl, theirs, ours), HYBRID);
});

test("and so has a gateway", async () => {
  const ours = { certificate: false, psk: () => psk, postQuantum: "require" };
  await expectGroup(await meetClient(openssl, theirs, ours), HYBRID);
});
