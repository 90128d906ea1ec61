import dns from "node:dns";
import { once } from "node:events";
import { connect } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { closedPort, dial, failure, startGateway } from "../support/fixtures.js";
import { startProcess } from "../support/processes.js";

function resolveTo(...addresses) {
  const found = addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
  const lookup = dns.lookup;
  const spy = vi
    .spyOn(dns, "lookup")
    .mockImplementation((host, ...rest) =>
      host === "plant.invalid" ? rest.at(-1)(null, found) : lookup(host, ...rest),
    );
  onTestFinished(() => spy.mockRestore());
}

const RELAY = `
  const net = require("node:net");
  const server = net.createServer((near) => {
    const far = net.connect(Number(process.argv[1]), "127.0.0.1").on("error", () => {});
    near.on("error", () => {}).pipe(far).pipe(near);
  });
  server.listen({ host: "127.0.0.1", port: 0, backlog: 1 }, () => console.log(server.address().port));`;

/** While a server's queue is full, Linux drops a SYN. The client sends it again a second later. */
async function startSlowToAnswer(url) {
  const relay = startProcess(process.execPath, ["-e", RELAY, new URL(url).port], { env: {} });
  const [port] = await relay.printed(/\d+/);
  relay.child.kill("SIGSTOP");
  for (let i = 0; i < 2; i++) {
    const socket = connect(Number(port), "127.0.0.1").on("error", () => {});
    onTestFinished(() => socket.destroy());
    await once(socket, "connect");
  }
  setTimeout(() => relay.child.kill("SIGCONT"), 600);
  return `${new URL(url).protocol}//plant.invalid:${port}`;
}

test.runIf(process.platform === "linux").each([0, 1])(
  "an address that is slow to answer is kept when the other family fails, on port %i",
  async (index) => {
    const url = await startSlowToAnswer((await startGateway()).urls[index]);
    resolveTo("127.0.0.1", "::1");
    expect((await dial(url)).peer.name).toBe("gateway");
  },
);

test("the second family is tried when the first fails, and a failure of both is said once", async () => {
  const { url } = await startGateway();
  resolveTo("::1", "127.0.0.1");
  expect((await dial(url.replace("127.0.0.1", "plant.invalid"))).peer.name).toBe("gateway");
  const error = await failure(dial(`ws://plant.invalid:${await closedPort()}`));
  expect([error.code, error.message.match(/Cannot reach/g).length]).toEqual(["connect-failed", 1]);
});
