import { createSocket } from "node:dgram";
import { once } from "node:events";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { MemoryStore } from "../../ts/node.js";
import { flipped } from "../peer/scripted/bytes.js";
import { authority, DAY_MS, EPOCH_MS, failure, sensorKey } from "../support/fixtures.js";
import { clockAt, faultyStore, feed, newOpener, newSealer } from "./support.js";

vi.setConfig({ testTimeout: 60_000 });

const texts = (count) => Array.from({ length: count }, (_, i) => `${i}`.padStart(4, "0"));
const write = (writer, samples) => samples.flatMap((sample) => writer.write(sample));
const isHeader = (packet) => packet[0] < 0x80;

/** Twelve samples in three segments, and the end. */
function stream(sealer = newSealer()) {
  const writer = sealer.writer();
  const packets = [...write(writer, texts(12)), ...writer.end()];
  const rest = packets.filter((packet) => !isHeader(packet));
  const [a, b, c, end] = [0, 4, 8, 12].map((at) => rest.slice(at, at + 4));
  return { packets, header: packets[0], a, b, c, end };
}

async function newReader(options, openerOptions) {
  const reports = [];
  const opener = await newOpener(openerOptions);
  const reader = opener.reader({ onStreamEnd: (report) => reports.push(report), ...options });
  return Object.assign(reader, { reports, opener });
}

test.each([1, 4, 16])(
  "with M = %i, samples are encrypted and held until their tag",
  async (samplesPerTag) => {
    const [writer, reader] = [newSealer().writer({ samplesPerTag }), await newReader()];
    const released = [];
    for (let count = 1; count <= 32; count++) {
      const packets = writer.write("same sample");
      expect(packets.at(-1).length).toBe(2 + 11 + (count % samplesPerTag === 0 ? 16 : 0));
      expect(Buffer.from(packets.at(-1)).includes("same sample")).toBe(false);
      released.push(...(await feed(reader, packets)).data);
      expect(released).toEqual(Array(count - (count % samplesPerTag)).fill("same sample"));
    }
  },
);

test("no two samples share a keystream, also across streams and flushes", () => {
  const writer = newSealer().writer({ samplesPerTag: 2 });
  const bodies = Array.from({ length: 1000 }, (_, i) => {
    const packet = writer.write(new Uint8Array(8)).at(-1);
    if (i % 3 === 0) writer.flush();
    return `${packet.subarray(2, 10)}`;
  });
  expect(new Set(bodies).size).toBe(1000);
});

test("flush releases a part of a segment, and end reports the stream as whole", async () => {
  const [writer, reader] = [newSealer().writer(), await newReader()];
  expect([writer.flush(), writer.end()]).toEqual([[], []]);
  const samples = ["a", Uint8Array.of(1), "", new Uint8Array(255)];
  const packets = [
    ...write(writer, samples.slice(0, 3)),
    ...writer.flush(),
    ...writer.write(samples[3]),
    ...writer.end(),
  ];
  const { segments, data } = await feed(reader, packets, "radio-1");
  expect(data).toEqual(samples);
  expect(segments).toMatchObject([
    { sequence: 0, skipped: 0, late: false, last: false, peer: { name: "sensor-17" } },
    { sequence: 1, skipped: 0, late: false, last: true },
  ]);
  await reader.close();
  const [{ peer, stream: id }] = segments;
  expect(reader.reports).toEqual([{ peer, source: "radio-1", stream: id, missing: [], truncated: false }]);
});

test("any one lost packet costs at most its segment, and the loss is reported", async () => {
  const sealer = newSealer();
  const reader = await newReader();
  const segmentLost = [0, 0, 0, 0, 0, undefined, 1, 1, 1, 1, 2, 2, 2, 2, 3];
  for (const [index, lost] of segmentLost.entries()) {
    const { data } = await feed(reader, stream(sealer).packets.toSpliced(index, 1));
    await reader.finish();
    expect(data).toEqual(texts(12).filter((_, i) => Math.floor(i / 4) !== lost));
    expect(reader.reports.splice(0)).toMatchObject([
      { missing: lost < 3 ? [lost] : [], truncated: lost === 3 },
    ]);
  }
});

test("a flip in any byte of a segment, or a cut, releases none of it and spares the others", async () => {
  const [sealer, reader] = [newSealer(), await newReader()];
  const changes = stream(sealer).b.flatMap((packet, position) =>
    [...packet.keys()].flatMap((at) => [
      [position, (bytes) => flipped(bytes, at)],
      [position, (bytes) => bytes.subarray(0, at)],
    ]),
  );
  for (const [position, change] of changes) {
    const { header, a, b, c } = stream(sealer);
    const { data } = await feed(reader, [header, ...a, ...b.with(position, change(b[position])), ...c]);
    expect(data).toEqual(texts(12).toSpliced(4, 4));
  }
});

test("a flip in any byte of a header begins no stream", async () => {
  const [{ header, a }, reader] = [stream(), await newReader()];
  for (const at of header.keys()) {
    await failure(reader.read(flipped(header, at)));
    expect((await failure(reader.read(a[0]))).code).toBe("unknown-stream");
  }
});

describe("order", () => {
  const renumbered = (packet, from) => Uint8Array.of(from[0], from[1], ...packet.subarray(2));

  test("packets that arrive out of order are put back, and segments say that they are late", async () => {
    const [{ header, a, b, c, end }, reader] = [stream(), await newReader()];
    const { segments, data } = await feed(reader, [
      header,
      b[0],
      ...c.toReversed(),
      ...a,
      ...b.slice(1),
      ...end,
    ]);
    expect(data).toEqual([...texts(12).slice(8), ...texts(8)]);
    expect(segments.map(({ sequence, skipped, late }) => [sequence, skipped, late])).toEqual([
      [2, 2, false],
      [0, 0, true],
      [1, 0, true],
      [3, 0, false],
    ]);
    expect(reader.reports).toMatchObject([{ missing: [], truncated: false }]);
  });

  test.each([
    ["two samples swapped", ({ a }) => [renumbered(a[1], a[0]), renumbered(a[0], a[1]), a[2], a[3]]],
    ["a segment renumbered", ({ a, b }) => b.map((packet, i) => renumbered(packet, a[i]))],
    ["a sample left out", ({ a }) => [a[0], a[1], renumbered(a[3], [a[3][0], 2])]],
    ["a sample of another stream", ({ a }) => a.with(1, stream().a[1])],
    [
      "a byte moved to the next sample",
      ({ a }) => [a[0].subarray(0, 5), Uint8Array.of(...a[1], a[0][5]), a[2], a[3]],
    ],
    ["an early end", ({ end }) => [renumbered(end[0], [end[0][0], 0])]],
  ])("%s fails the tag", async (_name, change) => {
    const made = stream();
    const { segments, errors } = await feed(await newReader(), [made.header, ...change(made)]);
    expect([segments, errors]).toEqual([[], ["authentication-failed"]]);
  });

  test("a true packet repairs a segment that a false one spoilt", async () => {
    const { header, a } = stream();
    const { data, errors } = await feed(await newReader(), [header, ...a.with(1, flipped(a[1], 3)), a[1]]);
    expect([data, errors]).toEqual([texts(4), ["authentication-failed"]]);
  });

  test("segments keep their order when the store answers out of order", async () => {
    const store = faultyStore();
    const [{ packets }, reader] = [stream(), await newReader({}, { store })];
    let delayMs = 40;
    store.faults.add = async (...args) => {
      delayMs -= 10;
      await new Promise((resolve) => setTimeout(resolve, delayMs));
      return store.inner.add(...args);
    };
    const segments = await Promise.all(packets.map((packet) => reader.read(packet)));
    expect(segments.filter(Boolean)).toMatchObject(Array(4).fill({ late: false, skipped: 0 }));
  });
});

describe("replays and refusals", () => {
  test("a segment opens once: here, from another source, or after a restart", async () => {
    const [store, { header, a, b }] = [new MemoryStore(), stream()];
    const [reader, restarted] = [await newReader({}, { store }), await newReader({}, { store })];
    expect(await feed(reader, [header, ...a, a[3]])).toMatchObject({ data: texts(4), errors: ["replayed"] });
    expect(await feed(reader, [header, ...a], "elsewhere")).toMatchObject({ data: [], errors: ["replayed"] });
    expect(await feed(restarted, [header, ...a, ...b])).toMatchObject({
      data: texts(8).slice(4),
      errors: ["replayed"],
    });
  });

  test("after the store has failed, the last packet can be offered again", async () => {
    const [store, { header, a }] = [faultyStore(), stream()];
    const reader = await newReader({}, { store });
    store.faults.add = () => Promise.reject(new Error("down"));
    expect(await feed(reader, [header, ...a])).toMatchObject({ data: [], errors: ["store-failed"] });
    store.faults = {};
    expect((await feed(reader, [a[3]])).data).toEqual(texts(4));
  });

  test("revocation and age stop a stream that has begun", async () => {
    const clock = clockAt(Date.now());
    const [{ header, a, b, c }, reader] = [stream(), await newReader({}, { now: clock.now })];
    await feed(reader, [header, ...a]);
    clock.ms += 2 * DAY_MS;
    expect((await feed(reader, b)).errors).toEqual(["message-expired"]);
    clock.ms -= 2 * DAY_MS;
    await reader.opener.revoke(sensorKey);
    expect((await feed(reader, [...c, stream().header])).errors).toEqual(["revoked", "revoked"]);
  });
});

describe("new streams", () => {
  test("a writer begins one when it runs out of numbers, is old, or the epoch changes", async () => {
    const clock = clockAt((Math.floor(Date.now() / EPOCH_MS) + 1) * EPOCH_MS - 3_601_000);
    const writer = newSealer({ now: clock.now }).writer({ samplesPerTag: 1 });
    const reader = await newReader({}, { now: clock.now });
    for (const [samples, stepMs, ended] of [
      [255, 0, 0],
      [1, 0, 1],
      [1, 3_600_000, 2],
      [1, 1000, 3],
    ]) {
      clock.ms += stepMs;
      expect(await feed(reader, write(writer, texts(samples)))).toMatchObject({
        data: texts(samples),
        errors: [],
      });
      expect(reader.reports).toMatchObject(Array(ended).fill({ missing: [], truncated: false }));
    }
  });

  test("a sensor's reboot shows as a truncated stream", async () => {
    const [before, after, reader] = [stream(), stream(), await newReader()];
    const { data } = await feed(reader, [before.header, ...before.a, before.b[0], ...after.packets]);
    expect(data).toEqual([...texts(4), ...texts(12)]);
    expect(reader.reports.map(({ truncated }) => truncated)).toEqual([true, false]);
  });

  test("a reader that starts late joins at the next header", async () => {
    const packets = write(newSealer().writer({ samplesPerTag: 1, segmentsPerHeader: 4 }), texts(8));
    const { segments } = await feed(await newReader(), packets.slice(3));
    expect(segments.map(({ sequence, skipped }) => [sequence, skipped])).toEqual([
      [4, 4],
      [5, 0],
      [6, 0],
      [7, 0],
    ]);
  });
});

describe("bounds", () => {
  test("four partial segments wait, and a fifth pushes out the oldest", async () => {
    const [header, ...rest] = write(newSealer().writer({ samplesPerTag: 2 }), texts(10));
    const [firsts, lasts] = [0, 1].map((half) =>
      rest.filter((packet) => !isHeader(packet) && packet[1] % 2 === half),
    );
    const { segments } = await feed(await newReader(), [header, ...firsts, ...lasts.toReversed()]);
    expect(segments.map(({ sequence }) => sequence)).toEqual([4, 3, 2, 1]);
  });

  test("past maxStreams, the one that has been silent longest is finished", async () => {
    const [sealer, reader] = [newSealer(), await newReader({ maxStreams: 2 })];
    const [one, two, three] = [stream(sealer), stream(sealer), stream(sealer)];
    await feed(reader, [one.header], "1");
    await feed(reader, [two.header], "2");
    await feed(reader, one.a, "1");
    await feed(reader, [three.header], "3");
    expect(reader.reports).toMatchObject([{ source: "2", truncated: true }]);
  });

  test("a header replayed from many sources displaces neither its own stream nor another's", async () => {
    const other = newSealer({ credential: await authority.issue("other", { validFor: 1 }) });
    const [own, theirs, reader] = [stream(), stream(other), await newReader({ maxStreams: 10 })];
    await feed(reader, [theirs.header], "theirs");
    await feed(reader, [own.header, ...own.a], "own");
    for (let source = 0; source < 50; source++) await reader.read(own.header, `${source}`);
    expect((await feed(reader, own.b, "own")).data).toHaveLength(4);
    expect((await feed(reader, theirs.a, "theirs")).data).toHaveLength(4);
  });

  test("and if it has X, it uses up the allowance of pairings", async () => {
    const time = vi.spyOn(performance, "now").mockReturnValue(0);
    onTestFinished(() => time.mockRestore());
    const [{ header }, reader] = [
      stream(newSealer({ ephemeral: true })),
      await newReader({}, { maxFailuresPerSecond: 2 }),
    ];
    for (let source = 0; source < 10; source++) await reader.read(header, `${source}`);
    expect((await failure(reader.read(header, "one more"))).code).toBe("overloaded");
  });

  test.each(["replayed", "store-failed"])("a header counts once if its segment is %s", async (code) => {
    const time = vi.spyOn(performance, "now").mockReturnValue(0);
    onTestFinished(() => time.mockRestore());
    const store = faultyStore();
    const reader = await newReader({}, { maxFailuresPerSecond: 2, store });
    const packets = newSealer({ ephemeral: true }).writer({ samplesPerTag: 1 }).write("a");
    await feed(reader, packets, "the sensor");
    if (code === "store-failed") store.faults.add = () => Promise.reject(new Error("down"));
    const errors = [];
    for (const source of ["a", "b", "c"]) {
      errors.push((await feed(reader, packets, source)).errors[0]);
      await reader.finish(source);
    }
    expect(errors).toEqual([code, code, "overloaded"]);
  });
});

test("messages and two sensors' streams share one UDP port", async () => {
  const reader = await newReader();
  const [gateway, ...sensors] = [0, 1, 2].map(() => createSocket("udp4"));
  onTestFinished(() => [gateway, ...sensors].map((socket) => socket.close()));
  const received = [];
  gateway.on("message", async (packet, { port }) => {
    const opened = await (reader.accepts(packet)
      ? reader.read(packet, `${port}`)
      : reader.opener.open(packet));
    received.push(...(opened?.samples ?? [opened]).filter(Boolean).map(({ data }) => data));
  });
  await once(gateway.bind(0, "127.0.0.1"), "listening");
  const sealer = newSealer();
  for (const socket of sensors) {
    for (const packet of [sealer.seal("hello"), ...stream(sealer).packets]) {
      socket.send(packet, gateway.address().port, "127.0.0.1");
    }
  }
  await expect
    .poll(() => reader.reports, { timeout: 30_000 })
    .toMatchObject(Array(2).fill({ truncated: false }));
  expect(received.sort()).toEqual([...texts(12), ...texts(12), "hello", "hello"].sort());
});
