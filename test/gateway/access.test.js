// Who gets in, and what a refusal tells the program.
import { randomBytes } from "node:crypto";
import { describe, expect, test, vi } from "vitest";
import { Authority, Endpoint, ItlsError } from "../../ts/node.js";
import { authority, dial, echo, failure, startGateway } from "../support/fixtures.js";
import { createPki } from "../support/pki.js";
import { PATIENT } from "../support/processes.js";

const idOf = (authority) => Buffer.from(authority.masterKeys()[0].authority.hash).toString("hex", 0, 8);
const confirm = async (url, options) => (await dial(url, options)).confirmed;
const NO_NAME = { credential: undefined, peer: undefined };

/** The arguments of the first `onError` that a client with these options causes. */
async function refusalOf(client, options = {}, scheme = "ws:") {
  const onError = vi.fn();
  const gateway = await startGateway({ udp: { port: 0 }, onError, ...options });
  await failure(
    confirm(
      gateway.urls.find((url) => url.startsWith(scheme)),
      client,
    ),
  );
  await expect.poll(() => onError.mock.calls.length, PATIENT).toBeGreaterThan(0);
  return onError.mock.calls[0];
}

describe("authorize", () => {
  test.each([undefined, null, 0, "", Number.NaN, 0n])(
    "refuses on %o, at once or in a promise",
    async (result) => {
      for (const authorize of [() => result, async () => result]) {
        const handler = vi.fn();
        const { url } = await startGateway({ authorize, onWarning() {} }, handler);
        expect(await failure(confirm(url))).toMatchObject({ code: "access-denied", retryable: false });
        expect(handler).not.toHaveBeenCalled();
      }
    },
  );

  test("says once what to write when it returns nothing, and is silent about false and null", async () => {
    const [onWarning, results] = [vi.fn(), [false, null, undefined, undefined]];
    const { url } = await startGateway({ authorize: () => results.shift(), onWarning });
    for (const warnings of [0, 0, 1, 1]) {
      await failure(confirm(url));
      expect(onWarning).toHaveBeenCalledTimes(warnings);
    }
    expect(onWarning).toHaveBeenCalledWith({
      code: "authorize-undefined",
      message: expect.stringContaining("?? false"),
    });
  });
});

test.each([undefined, null, false, true, {}, "secret"])(
  "a psk hook that gives %o admits nobody",
  async (found) => {
    const handler = vi.fn();
    const { url } = await startGateway({ psk: () => found, onError() {} }, handler);
    await failure(confirm(url, { ...NO_NAME, psk: { identity: "meter-1", key: new Uint8Array(32) } }));
    expect(handler).not.toHaveBeenCalled();
  },
);

test("anonymous clients are served only if the program says so, whatever its hook admits", async () => {
  const pki = await createPki();
  const { cert, key } = await pki.server();
  const refusal = { code: "invalid-argument", message: expect.stringContaining("requireClientCertificate") };
  for (const authorize of [undefined, ({ name }) => name !== "stolen"]) {
    expect(await failure(startGateway({ certificate: { cert, key }, authorize }))).toMatchObject(refusal);
  }
  expect(() => Endpoint.server({ certificate: { cert, key } })).toThrow(/requireClientCertificate/);

  const certificate = { cert, key, requireClientCertificate: false };
  const client = { ...NO_NAME, fallback: { servername: "localhost", ca: pki.ca } };
  const connection = await dial((await startGateway({ certificate }, echo)).url, client);
  await connection.send("hello");
  expect((await connection.receive()).text()).toBe("hello");
  const authorize = (peer) => peer.name?.startsWith("sensor-");
  const { url } = await startGateway({ certificate, authorize, onWarning() {} });
  expect((await failure(confirm(url, client))).code).toBe("access-denied");
});

describe("a refusal reports what was claimed", () => {
  describe.each([
    [true, undefined],
    [false, "sensor-9"],
  ])("with hideName: %s", (hideName, name) => {
    test.each(["ws:", "tcp:", "udp:"])("under an unknown authority, on %s", async (scheme) => {
      const other = await Authority.create({ domain: "other.example" });
      const client = { credential: await other.issue("sensor-9"), hideName, handshakeTimeoutMs: 3000 };
      const [error, info] = await refusalOf(client, { handshakeTimeoutMs: 3000 }, scheme);
      expect(error).toBeInstanceOf(ItlsError);
      expect(error.code).toBe("unknown-authority");
      const named = name === undefined ? "" : `name "${name}", `;
      expect(error.message).toContain(`claimed, unproved: ${named}authority "${idOf(other)}".`);
      expect(info.peer).toBeUndefined();
      expect(info.claimed).toEqual({ proved: false, name, authority: idOf(other) });
    });

    test("with its domain, if the authority is known", async () => {
      const credential = await authority.issue("sensor-9");
      const [, { claimed }] = await refusalOf({ credential, peer: "another-gateway", hideName });
      expect(claimed).toEqual({ proved: false, name, domain: "plant.example", authority: idOf(authority) });
    });
  });

  test("as one bounded line of plain text", async () => {
    const identity = `x"\n\u001b[2J\u202e\u2028${"y".repeat(900)}`;
    const client = { ...NO_NAME, psk: { identity, key: randomBytes(32) } };
    const [{ message }, { claimed }] = await refusalOf(client, { psk: () => undefined });
    expect(claimed.pskIdentity).toMatch(/^x"\\u000a\\u001b\[2J\\u202e\\u2028y{246}$/);
    expect(message).toMatch(/^[ -~]* PSK identity "[^"]*"\.$/);
  });

  test("and a proved peer in its place, once there is one", async () => {
    const [error, { peer, claimed }] = await refusalOf({}, { authorize: () => false });
    expect([error.code, peer.name, claimed]).toEqual(["access-denied", "sensor-17", undefined]);
  });
});

test("what a hook throws reaches onError as the cause of an ItlsError", async () => {
  const [error, { source }] = await refusalOf({}, { authorize: () => Promise.reject("no") });
  expect(error).toBeInstanceOf(ItlsError);
  expect([error.cause, source]).toEqual(["no", "authorize"]);
});
