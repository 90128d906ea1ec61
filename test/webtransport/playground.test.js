import { expect, test } from "vitest";
import { usePlayground } from "../playground/page.js";
import { sensorKey, startGateway } from "../support/fixtures.js";
import { PORTS, urlOf } from "./support.js";

const open = usePlayground();

test("the playground's live view draws a connection on the carrier chosen", {
  timeout: 120_000,
}, async () => {
  const served = [];
  const gateway = await startGateway(PORTS, async (connection) => {
    served.push([connection.carrier, connection.reliable]);
    for await (const message of connection) await connection.send(message.data);
  });
  const { page, texts, type, press, settled, problems } = await open("?view=live");
  const file = { name: "key.json", mimeType: "application/json", buffer: Buffer.from(sensorKey.export()) };
  await page.getByLabel("Credential file").setInputFiles(file);
  await type("Gateway URL", urlOf(gateway));
  await press("Connect");
  await settled();
  expect(await texts("#live-problem")).toEqual([expect.stringContaining("needs a ws: or wss: URL")]);

  for (const carrier of ["WebTransport stream", "WebTransport datagrams"]) {
    await page.getByLabel(carrier, { exact: true }).check();
    for (const button of ["Connect", "Reconnect with 0-RTT"]) {
      await press(button);
      await settled();
    }
    expect(await texts(".lane header")).toEqual([
      expect.stringMatching(`full, 1-RTT.*${carrier}`),
      expect.stringMatching(`ticket, 0-RTT.*${carrier}`),
    ]);
    await page
      .getByRole("button", { name: /^ServerHello/ })
      .last()
      .press("Enter");
    expect(await texts('[data-field="status"]')).toEqual([expect.stringContaining("status")]);
    await press("Close");
  }
  expect(served).toEqual([true, true, false, false].map((reliable) => ["webtransport", reliable]));
  expect(problems).toEqual([]);
});
