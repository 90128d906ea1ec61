import { expect, onTestFinished, test, vi } from "vitest";
import { dial, failure, startGateway } from "../support/fixtures.js";

vi.mock("rwebtransport", () => Promise.reject(new Error("It is not here.")));

function pretendNode(version) {
  const real = Object.getOwnPropertyDescriptor(process.versions, "node");
  Object.defineProperty(process.versions, "node", { ...real, value: version });
  onTestFinished(() => Object.defineProperty(process.versions, "node", real));
}

test.each([
  ["20.19.0", /Node 20\.19\.0.*Install Node 24 or 26.*npm install rwebtransport/],
  ["24.1.0", /needs the package rwebtransport.*npm install rwebtransport/],
])("on Node %s with no library, the error says what to install", async (version, advice) => {
  pretendNode(version);
  const error = { code: "unsupported", retryable: false, message: expect.stringMatching(advice) };
  expect(await failure(startGateway({ webTransport: { port: 0 } }))).toMatchObject(error);
  expect(await failure(dial("https://127.0.0.1:4433"))).toMatchObject(error);

  const { url } = await startGateway();
  expect((await dial(["https://127.0.0.1:4433", url], { headStartMs: 60_000 })).carrier).toBe("websocket");
});
