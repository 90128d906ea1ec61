import fc from "fast-check";
import { expect } from "vitest";
import { feed, newOpener, newSealer } from "../onepass/support.js";
import { bytes, edited, edits, property, unicode } from "./support.js";

const samples = fc.oneof(unicode(8), bytes(8));
const streams = fc.record({
  samplesPerTag: fc.constantFrom(1, 2, 5, 16),
  writes: fc.array(fc.tuple(samples, fc.nat(5)), { minLength: 1, maxLength: 20, size: "max" }),
});

function packetsOf({ samplesPerTag, writes }) {
  const writer = newSealer().writer({ samplesPerTag, segmentsPerHeader: 256 });
  const packets = writes.flatMap(([sample, roll]) => [
    ...writer.write(sample),
    ...(roll ? [] : writer.flush()),
  ]);
  return [...packets, ...writer.end()];
}

const contentOf = ({ sequence, samples: found }) => [sequence, found.map(({ data }) => data)];

async function read(packets) {
  const reports = [];
  const reader = (await newOpener()).reader({ onStreamEnd: (report) => reports.push(report) });
  const result = await feed(reader, packets);
  await reader.close();
  return { ...result, reports };
}

const mishaps = fc.array(
  fc.tuple(fc.constantFrom("lose", "repeat", "delay", "forge"), fc.nat(), fc.nat(), edits),
  {
    maxLength: 6,
  },
);

function after(packets, happenings) {
  const arriving = [...packets];
  for (const [what, from, to, changes] of happenings) {
    const at = from % packets.length;
    const packet = what === "lose" || what === "delay" ? arriving.splice(at, 1)[0] : packets[at];
    if (packet && what !== "lose") {
      arriving.splice(to % (arriving.length + 1), 0, what === "forge" ? edited(packet, changes) : packet);
    }
  }
  return arriving;
}

property(
  "whatever the link does, only true segments come out, once, and the rest are reported",
  60,
  [streams, mishaps],
  async (stream, happenings) => {
    const [header, ...packets] = packetsOf(stream);
    const whole = await read([header, ...packets]);
    expect([whole.data, whole.errors]).toEqual([stream.writes.map(([sample]) => sample), []]);

    const { segments, reports } = await read([header, ...after(packets, happenings)]);
    const opened = new Set(segments.map(({ sequence }) => sequence));
    const inOrder = segments.toSorted((a, b) => a.sequence - b.sequence);
    expect(inOrder.map(contentOf)).toEqual(
      whole.segments.filter(({ sequence }) => opened.has(sequence)).map(contentOf),
    );
    const missing = [...whole.segments.keys()].filter((n) => !opened.has(n) && n < Math.max(...opened));
    expect(reports).toMatchObject([{ missing, truncated: !opened.has(whole.segments.length - 1) }]);
  },
);

property(
  "a segment's packets may come in any order",
  30,
  [fc.array(fc.nat(), { minLength: 16, maxLength: 16 })],
  async (ranks) => {
    const writes = ranks.map((_, i) => [`${i}`, 1]);
    const [header, ...packets] = packetsOf({ samplesPerTag: 16, writes });
    const order = [...ranks.keys()].sort((a, b) => ranks[a] - ranks[b]);
    const { data } = await read([header, ...order.map((i) => packets[i])]);
    expect(data).toEqual(writes.map(([sample]) => sample));
  },
);

property(
  "a changed message is refused, and does not spend the true one",
  60,
  [samples, fc.boolean(), edits],
  async (data, ephemeral, changes) => {
    const [packet, opener] = [newSealer({ ephemeral }).seal(data), await newOpener()];
    const changed = edited(packet, changes);
    fc.pre(!changed.equals(packet));
    await expect(opener.open(changed)).rejects.toMatchObject({
      name: "ItlsError",
      code: expect.not.stringMatching("internal"),
    });
    expect((await opener.open(packet)).data).toEqual(data);
  },
);
