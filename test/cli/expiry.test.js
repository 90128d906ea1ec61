import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ItlsCredential } from "../../ts/node.js";
import { openShell } from "../fleet/shell.js";
import { failure, startGateway } from "../support/fixtures.js";

test("a gateway's credential expires when it stops serving, in the API, issue and inspect", async () => {
  const shell = openShell();
  const itls = async (line) => (await shell.run(`itls ${line}`)).stdout;
  await itls("authority create --domain plant.example --out authority.json --unencrypted");
  const issued = JSON.parse(
    await itls("issue --authority authority.json gateway --role both --out keys --json"),
  );
  const credential = await ItlsCredential.import(readFileSync(join(shell.folder, "keys/gateway.json")));
  const { client, server } = credential.expiresAtByRole;
  expect(credential.expiresAt).toEqual(server);
  expect(client.getTime()).toBeGreaterThan(server.getTime());

  const startAt = (offsetMs) =>
    startGateway({ credential, now: () => server.getTime() + offsetMs, onWarning() {} });
  await startAt(-3_600_000);
  expect((await failure(startAt(3_600_000))).code).toBe("credential-expired");

  expect(issued.credentials[0].expiresAt).toBe(server.toJSON());
  expect(JSON.parse(await itls("inspect keys/gateway.json --json"))).toMatchObject({
    expiresAt: server.toJSON(),
    expiresAtByRole: { client: client.toJSON(), server: server.toJSON() },
  });
  expect(await itls("inspect keys/gateway.json")).toContain(
    `Expires as a server  ${server.toJSON()}\nExpires as a client  ${client.toJSON()}`,
  );
});
