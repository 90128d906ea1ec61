// Hidden names as a program meets them. test/peer/hidden.test.js has the protocol's rules.
import { once } from "node:events";
import { connect as connectTcp } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { Authority, Endpoint, MemoryStore } from "../../ts/node.js";
import {
  authority,
  DAY_MS,
  dial,
  failure,
  startGateway,
  startProxy,
  storeWithTicket,
} from "../support/fixtures.js";

const OFFLOAD = { resumption: { kinds: ["client-offload"] } };
const tcpUrl = ({ urls }) => urls.find((url) => url.startsWith("tcp:"));

test.each([
  [{}, false],
  [{ resumption: true }, false],
  [{ hideName: false }, true],
  [OFFLOAD, true],
])("with the options %j, whether the name is on the wire is %s", async (options, isVisible) => {
  const proxy = await startProxy(tcpUrl(await startGateway()));
  await (await dial(proxy.url, options)).close();
  expect(Buffer.concat(proxy.sessions[0].up).includes("sensor-17")).toBe(isVisible);
});

test("asking for both a hidden name and client offload is an error", async () => {
  const { url } = await startGateway();
  expect(await failure(dial(url, { ...OFFLOAD, hideName: true }))).toMatchObject({
    code: "invalid-argument",
    message: expect.stringContaining("client-offload"),
  });
});

test.each([
  ["a ticket", {}, "ticket"],
  ["resumption state", { resumption: true }, "resumed"],
])("%s from a handshake in the clear is used only in the clear", async (_, options, mode) => {
  const { url } = await startGateway();
  const modeAfter = async (more) => {
    const store = await storeWithTicket(url, { ...options, hideName: false });
    return (await dial(url, { ...options, ...more, store, earlyData: { data: "x" } })).handshake.mode;
  };
  expect([await modeAfter({ hideName: false }), await modeAfter({})]).toEqual([mode, "full"]);
});

test("until its proof, a name that is revoked or not allowed is answered like any other", async () => {
  const authorize = vi.fn(({ name }) => name !== "barred");
  const gateway = await startGateway({ authorize, onError() {} });
  await gateway.revoke({ domain: "plant.example", name: "stolen" });
  const answers = [];
  for (const name of ["welcome", "stolen", "barred"]) {
    const client = Endpoint.client({ credential: await authority.issue(name), peer: "gateway" });
    const socket = connectTcp(Number(new URL(tcpUrl(gateway)).port), "127.0.0.1");
    onTestFinished(() => socket.destroy());
    socket.write(client.takeOutput());
    const [flight] = await once(socket, "data");
    client.receive(flight);
    answers.push({ size: flight.length, isAnswered: client.canSend });
    client.destroy();
  }
  expect(answers).toEqual(Array(3).fill({ size: answers[0].size, isAnswered: true }));
  expect(authorize).not.toHaveBeenCalled();
});

test("a ticket that has been sent is not sent again, even if no answer came", async () => {
  const url = tcpUrl(await startGateway({ onError() {} }));
  const options = { store: await storeWithTicket(url), earlyData: { data: "x" } };
  const cutter = await startProxy(url, () => cutter.sessions[0].cut());
  await failure(dial(cutter.url, options));
  expect((await dial(url, options)).handshake).toMatchObject({ mode: "full", earlyDataReason: "no-ticket" });
});

/** A device of another authority, with no clock, whose first key is five epochs old. */
async function staleVisitor() {
  const vendor = await Authority.create({ domain: "vendor.example", epochSeconds: 86_400 });
  const credential = await vendor.issue("meter", { now: () => Date.now() - 5 * DAY_MS, validFor: "30d" });
  const gateway = await startGateway({ trust: [vendor.params], onError() {} });
  const peer = { name: "gateway", authority: authority.params };
  return { gateway, options: { credential, peer, clock: "untrusted", store: new MemoryStore() } };
}

test("a client whose key is refused dials once more with the right one, and remembers it", async () => {
  const { gateway, options } = await staleVisitor();
  const proxy = await startProxy(tcpUrl(gateway));
  const connection = await dial(proxy.url, { ...options, earlyData: { data: "21.5 C" } });
  expect((await connection.receive()).data).toBe("21.5 C");
  await connection.close();
  expect(proxy.sessions.length).toBe(2);
  await (await dial(proxy.url, options)).close();
  expect(proxy.sessions.length).toBe(3);
  expect(proxy.sessions.filter(({ up }) => Buffer.concat(up).includes("meter"))).toEqual([]);
});

test("on a stream that it was given, it cannot, and says why", async () => {
  const { gateway, options } = await staleVisitor();
  const socket = connectTcp(Number(new URL(tcpUrl(gateway)).port), "127.0.0.1");
  expect(await failure(dial(socket, options))).toMatchObject({ code: "epoch-mismatch", retryable: true });
});
