// Early data that a gateway declines.
import { expect, test } from "vitest";
import { MemoryStore } from "../../ts/node.js";
import { rawSocket } from "../limits/support.js";
import { dial, failure, startGateway, startProxy, storeWithTicket } from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";
import { recorder, undeliveredOf } from "./support.js";

const tcpOf = ({ urls }) => urls.find((url) => url.startsWith("tcp:"));

/** A sensor wakes with the ticket of a gateway that has since restarted. */
async function wakeAfterRestart(earlyData) {
  const store = await storeWithTicket((await startGateway()).url);
  const handler = recorder();
  const connection = await dial((await startGateway({}, handler)).url, { store, earlyData, onWarning() {} });
  return { connection, handler };
}

test.each([
  [undefined, "resent"],
  [true, "declined"],
])("with idempotent: %s it is sent again", async (idempotent, outcome) => {
  const { connection, handler } = await wakeAfterRestart({ data: "4.1 C", idempotent });
  await connection.close();
  expect([connection.handshake.earlyData, handler.texts()]).toEqual([outcome, ["4.1 C"]]);
});

test("with idempotent: false it is dropped, and close says so", async () => {
  const { connection, handler } = await wakeAfterRestart({ data: "dose", idempotent: false });
  expect(undeliveredOf(await failure(connection.close()))).toEqual(["dose"]);
  expect(handler.seen).toEqual([]);
});

test("if a copy of its flight got there first, the repeat is dropped", async () => {
  const handler = recorder();
  const url = tcpOf(await startGateway({ onError() {} }, handler));
  let hasCopied = false;
  const proxy = await startProxy(url, async (chunk, _direction, forward) => {
    if (!hasCopied) {
      hasCopied = true;
      const copy = await rawSocket(url);
      copy.write(chunk);
      await expect.poll(handler.texts, PATIENT).toEqual(["dose"]);
      copy.destroy();
    }
    forward(chunk);
  });
  const connection = await dial(proxy.url, {
    store: await storeWithTicket(url),
    earlyData: { data: "dose" },
  });
  await connection.close();
  expect([connection.handshake.earlyData, handler.texts()]).toEqual(["resent", ["dose"]]);
});

test("its bytes are copied at the call", async () => {
  const handler = recorder();
  const data = Uint8Array.of(1, 2, 3);
  const dialled = dial((await startGateway({}, handler)).url, { earlyData: { data } });
  data.fill(0);
  await (await dialled).close();
  expect(handler.seen[0].bytes).toEqual(Uint8Array.of(1, 2, 3));
});

test("a gateway stores a ticket before it sends it, so a slow store costs no 0-RTT", async () => {
  const store = new MemoryStore();
  const put = store.put.bind(store);
  store.put = (...args) => new Promise((resolve) => setTimeout(resolve, 100)).then(() => put(...args));
  const { url } = await startGateway({ store });
  const connection = await dial(url, { store: await storeWithTicket(url), earlyData: { data: "4.1 C" } });
  expect(connection.handshake.earlyData).toBe("accepted");
});
