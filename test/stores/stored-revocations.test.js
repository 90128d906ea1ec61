import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createOpener, createSealer, FileStore } from "../../ts/node.js";
import { scratchFolder } from "../scripts/scratch.js";
import { dial, failure, gatewayKey, sensorKey, startGateway } from "../support/fixtures.js";

const named = (name) => ({ domain: "plant.example", name });
const refusalAt = ({ url }) => failure(dial(url).then((connection) => connection.confirmed));

async function namesIn(folder) {
  const { revocations } = await new FileStore(folder).readRevocations(undefined);
  return revocations.map(({ name }) => name).sort();
}

test("a revocation outlasts a gateway or an opener with a FileStore, and reaches others on its folder", async () => {
  const folder = scratchFolder();
  const start = () => startGateway({ store: new FileStore(folder), onError() {} });
  const [first, sibling] = [await start(), await start()];
  const connection = await dial(sibling.url);
  await connection.confirmed;
  await first.revoke(named("sensor-17"));
  expect((await connection.closed).error.code).toBe("revoked");
  expect((await refusalAt(await start())).code).toBe("revoked");

  const opener = createOpener({ credential: gatewayKey, store: new FileStore(folder), onWarning() {} });
  onTestFinished(() => opener.close());
  await opener.acceptEarlierMessages();
  const packet = createSealer({ credential: sensorKey, peer: "gateway" }).seal("x");
  expect((await failure(opener.open(packet))).code).toBe("revoked");
});

test("writers that race lose nothing, and a repeat adds no file", async () => {
  const [folder, names] = [scratchFolder(), ["a", "b", "c", "d", "e"]];
  const addAll = () => Promise.all(names.map((name) => new FileStore(folder).addRevocations([named(name)])));
  await addAll();
  await addAll();
  expect(await namesIn(folder)).toEqual(names);
  expect(readdirSync(folder)).toHaveLength(names.length);
});

test("a folder that was emptied is filled again at the next revocation", async () => {
  const folder = join(scratchFolder(), "store");
  const store = new FileStore(folder);
  for (const name of ["a", "b"]) await store.addRevocations([named(name)]);
  await store.readRevocations(undefined);
  rmSync(folder, { recursive: true });
  await store.addRevocations([named("c")]);
  expect(await namesIn(folder)).toEqual(["a", "b", "c"]);
});

test("a gateway that cannot read them lets no name in", async () => {
  const folder = scratchFolder();
  await new FileStore(folder).addRevocations([named("another")]);
  writeFileSync(join(folder, readdirSync(folder)[0]), "{");
  const gateway = await startGateway({ store: new FileStore(folder), onError() {}, onWarning() {} });
  expect(await refusalAt(gateway)).toMatchObject({ code: "peer-error", retryable: true });
});
