// X25519MLKEM768, in both roles.
import { describe, expect, test } from "vitest";
import { failure } from "../../support/fixtures.js";
import { expectAgreement, meetClient, meetServer, NAMELESS, startClient, startServer } from "./common.js";

export const HYBRID = "X25519MLKEM768";

export async function expectGroup(meeting, group, retries = 0) {
  await expectAgreement(meeting);
  const { seen, connection } = meeting;
  expect([seen.group, seen.retries, connection.handshake.postQuantum]).toEqual([
    group,
    retries,
    group === HYBRID,
  ]);
}

export function describePostQuantum(peer) {
  describe("post-quantum, as a client", () => {
    test.each([
      ["prefer", "a name", {}],
      ["require", "a hidden name", { hideName: true }],
      ["require", "no name", NAMELESS],
    ])("%s, with %s", async (postQuantum, _name, ours) => {
      await expectGroup(
        await meetServer(peer, { groups: [HYBRID, "X25519"] }, { ...ours, postQuantum }),
        HYBRID,
      );
    });

    test.each([
      ["X25519", true, 0],
      ["X25519", false, 1],
      ["P-256", true, 1],
    ])("prefer goes on with %s, and with keyShare %s takes %i retries", async (group, keyShare, retries) => {
      const ours = { postQuantum: "prefer", hideName: true, fallback: { keyShare } };
      await expectGroup(await meetServer(peer, { groups: [group] }, ours), group, retries);
    });

    test("require does not", async () => {
      const { connect } = await startServer(peer, { groups: ["X25519"] });
      const { code, message } = await failure(connect({ postQuantum: "require" }));
      expect([code, message]).toEqual(["negotiation-failed", expect.stringContaining("postQuantum")]);
    });
  });

  describe("post-quantum, as a gateway", () => {
    test.each([undefined, "require"])("with postQuantum %s", async (postQuantum) => {
      await expectGroup(await meetClient(peer, { groups: [HYBRID, "X25519"] }, { postQuantum }), HYBRID);
    });

    test("require refuses a client without the group", async () => {
      const { outcome, session } = await startClient(
        peer,
        { groups: ["X25519"] },
        { postQuantum: "require" },
      );
      expect((await failure(outcome)).alert).toBe("insufficient_security");
      await session.failed(/insufficient security/);
    });
  });
}
