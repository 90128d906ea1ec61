// FileStore on a disk such as FAT, where `link` fails.
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { rename } from "node:fs/promises";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { FileStore } from "../../ts/stores/file.js";
import { deferred } from "../../ts/util/async.js";
import { scratchFolder } from "../scripts/scratch.js";

vi.mock("node:fs/promises", async (original) => {
  const real = await original();
  const link = () => Promise.reject(Object.assign(new Error("operation not permitted"), { code: "EPERM" }));
  return { ...real, link, rename: vi.fn(real.rename) };
});

const FILE_OF_K = "8254c329a92850f6d539dd376f4816ee2764517da5e0235514af433164480d7a.json";
const add = (folder, byte) => new FileStore(folder).add("k", Uint8Array.of(byte), 60_000);
const peek = (folder) => new FileStore(folder).peek("k");

test("one of many adds wins, and leaves only its entry", async () => {
  const folder = scratchFolder();
  const results = await Promise.all(Array.from({ length: 20 }, (_, i) => add(folder, i)));
  expect(results.filter(Boolean)).toHaveLength(1);
  expect(await peek(folder)).toEqual(Uint8Array.of(results.indexOf(true)));
  expect(readdirSync(folder)).toEqual([FILE_OF_K]);
});

test("a process that died in the middle of an add blocks nobody", async () => {
  const folder = scratchFolder();
  mkdirSync(join(folder, `${FILE_OF_K}.lock`));
  writeFileSync(join(folder, `${FILE_OF_K}.lock`, "draft"), "{}");
  expect([await peek(folder), await add(folder, 1)]).toEqual([undefined, true]);
  expect(readdirSync(folder)).toEqual([FILE_OF_K]);
});

test("one that was only stalled does not win as well", async () => {
  const [folder, stalled, resumed] = [scratchFolder(), deferred(), deferred()];
  const real = rename.getMockImplementation();
  rename.mockImplementation(async (from, to) => {
    if (to.endsWith(FILE_OF_K)) {
      rename.mockImplementation(real);
      stalled.resolve();
      await resumed.promise;
    }
    return real(from, to);
  });
  const slow = add(folder, 1);
  await stalled.promise;
  expect(await add(folder, 2)).toBe(true);
  resumed.resolve();
  expect([await slow, await peek(folder)]).toEqual([false, Uint8Array.of(2)]);
});

test("revocations from several writers are all kept", async () => {
  const [folder, names] = [scratchFolder(), [..."abcd"]];
  await Promise.all(
    names.map((name) => new FileStore(folder).addRevocations([{ domain: "plant.example", name }])),
  );
  const { revocations } = await new FileStore(folder).readRevocations(undefined);
  expect(revocations.map(({ name }) => name).sort()).toEqual(names);
});
