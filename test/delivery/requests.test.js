import { expect, test } from "vitest";
import {
  authority,
  closedPort,
  dial,
  failure,
  startGateway,
  startManualGateway,
  storeWithTicket,
} from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";
import { recorder, startClient, startPath } from "./support.js";

test("many are answered out of order, beside a loop that sees no reply", async () => {
  const gateway = await startGateway({}, async (connection) => {
    const requests = [];
    for await (const message of connection) {
      if (requests.unshift(message) < 50) continue;
      for (const request of requests) request.reply(`re: ${request.text()}`);
      await connection.send("plain");
    }
  });
  const client = startClient(gateway.url);
  const next = client[Symbol.asyncIterator]().next();
  const texts = Array.from({ length: 50 }, (_, index) => `${index}`);
  const answers = await Promise.all(texts.map((text) => client.request(text)));
  expect(answers.map((answer) => answer.text())).toEqual(texts.map((text) => `re: ${text}`));
  expect((await next).value.text()).toBe("plain");
});

test("a gateway finds a device by name, and asks it", async () => {
  const gateway = await startGateway({}, recorder());
  const valve = startClient(gateway.url, { credential: await authority.issue("valve-3") });
  recorder()(valve);
  await dial(gateway.url);
  await expect.poll(() => gateway.connections.size, PATIENT).toBe(2);
  const [connection, ...others] = gateway.connectionsOf("valve-3");
  expect((await connection.request("open")).text()).toBe("re: open");
  expect([others, gateway.connectionsOf("valve-4")]).toEqual([[], []]);
  expect(gateway.connectionsOf({ name: "valve-3", domain: "other.example" })).toEqual([]);
});

test("an answer that was lost in a cut comes on the next connection, and the request is handled once", async () => {
  const handler = recorder();
  const path = await startPath((await startGateway({ onError() {} }, handler)).url);
  const client = startClient(path.url);
  await client.request("first");
  path.lost.add("down");
  const answer = client.request("second");
  await expect.poll(handler.texts, PATIENT).toContain("second");
  path.cut();
  expect((await answer).text()).toBe("re: second");
  expect(handler.texts()).toEqual(["first", "second"]);
});

test("one whose caller has stopped waiting is never sent", async () => {
  const handler = recorder();
  const { url } = await startGateway({}, handler);
  let target = `ws://127.0.0.1:${await closedPort()}`;
  const client = startClient(() => target);
  const stop = new AbortController();
  const errors = [
    client.request("late", { timeoutMs: 1 }),
    client.request("stopped", { signal: stop.signal }),
  ];
  stop.abort();
  expect((await Promise.all(errors.map(failure))).map(({ code }) => code)).toEqual(["timeout", "aborted"]);
  target = url;
  await client.request("wanted");
  expect(handler.texts()).toEqual(["wanted"]);
});

test("a request is answered once, and a reply to a plain message is a plain message", async () => {
  const gateway = await startManualGateway();
  const client = await dial(gateway.url);
  const server = await gateway.next();
  const answer = client.request("question");
  await client.send("statement");
  const question = await server.receive();
  await question.reply("answer");
  expect((await failure(question.reply("again"))).code).toBe("invalid-state");
  await (await server.receive()).reply("remark");
  expect([(await answer).text(), (await client.receive()).text()]).toEqual(["answer", "remark"]);
});

test("it rejects when the peer closes without an answer", async () => {
  const gateway = await startGateway({}, (connection) => connection.receive().then(() => connection.close()));
  expect((await failure((await dial(gateway.url)).request("anyone?"))).code).toBe("closed");
});

test("it can go as early data", async () => {
  const handler = recorder();
  const { url } = await startGateway({}, handler);
  const earlyData = { data: "4.1 C", request: true };
  const connection = await dial(url, { store: await storeWithTicket(url), earlyData });
  expect((await connection.earlyAnswer).text()).toBe("re: 4.1 C");
  expect([connection.handshake.earlyData, handler.seen.length]).toEqual(["accepted", 1]);
});
