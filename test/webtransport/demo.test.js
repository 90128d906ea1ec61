import { expect, test } from "vitest";
import { ItlsCredential } from "../../ts/node.js";
import { startDemo } from "../examples/programs.js";
import { dial } from "../support/fixtures.js";
import { PATIENT } from "../support/processes.js";

test("the demo answers a subscriber on datagrams with the last readings", { timeout: 90_000 }, async () => {
  const { origin } = new URL((await startDemo("--port=0")).url);
  const { peer, webSocket, webTransport } = await (await fetch(`${origin}/carriers.json`)).json();
  const login = await fetch(`${origin}/playground/credential`, { method: "POST", headers: { origin } });
  const credential = await ItlsCredential.import(await login.text());
  async function firstReply(url, datagrams) {
    const earlyData = { data: "subscribe", idempotent: true };
    const connection = await dial(url, { credential, peer, datagrams, earlyData });
    const { readings } = JSON.parse((await connection.receive()).data);
    connection.abort();
    return readings.map(({ sender }) => sender);
  }

  await expect.poll(async () => (await firstReply(webSocket)).length, PATIENT).toBeGreaterThan(20);
  expect((await firstReply(webTransport, true)).sort()).toEqual(
    [11, 12, 13, 17, 18, 19].map((n) => `sensor-${n}`),
  );
});
