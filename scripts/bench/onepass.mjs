// Message expansion, bytes sent over bytes sampled, for 4-byte samples. Every packet is opened and checked.
import { Authority, createOpener, createSealer, MemoryStore } from "../../dist/node.js";
import { printTable } from "./report.mjs";

const SAMPLES = 16_320;
const SAMPLE_SIZE = 4;
const TAG_SIZE = 16;

const samples = Array.from({ length: SAMPLES }, (_, i) =>
  Buffer.from(i.toString(16).padStart(8, "0"), "hex"),
);
const sizeOf = (packets) => packets.reduce((total, { length }) => total + length, 0);
const expansion = (packets) => (sizeOf(packets) / (SAMPLES * SAMPLE_SIZE)).toFixed(2);

async function check(opener, packets) {
  const reader = opener.reader();
  const opened = [];
  for (const packet of packets) {
    opened.push(
      ...(reader.accepts(packet)
        ? ((await reader.read(packet))?.samples ?? [])
        : [await opener.open(packet)]),
    );
  }
  if (!Buffer.concat(opened.map(({ bytes }) => bytes)).equals(Buffer.concat(samples))) {
    throw new Error("The samples did not arrive as sent.");
  }
}

export async function run() {
  const authority = await Authority.create({ domain: "plant.example" });
  const sensor = { credential: await authority.issue("sensor-17"), peer: "gateway" };
  const credential = await authority.issue("gateway", { role: "server" });
  const opener = createOpener({ credential, store: new MemoryStore() });
  await opener.acceptEarlierMessages();

  const rows = [];
  for (const samplesPerTag of [1, 4, 16]) {
    const [plain, withX] = [false, true].map((ephemeral) => {
      const writer = createSealer({ ...sensor, ephemeral }).writer({ samplesPerTag });
      return [...samples.flatMap((sample) => writer.write(sample)), ...writer.end()];
    });
    await check(opener, plain);
    await check(opener, withX);
    rows.push({
      M: samplesPerTag,
      "the paper's formula": (1 + TAG_SIZE / (samplesPerTag * SAMPLE_SIZE)).toFixed(2),
      "sample packets": expansion(plain.filter(([first]) => first >= 0x80)),
      "with headers": expansion(plain),
      "with headers and X": expansion(withX),
    });
  }
  printTable(rows);

  const sealer = createSealer(sensor);
  const messages = samples.map((sample) => sealer.seal(sample));
  await check(opener, messages);
  console.log(`\nEach sample as a message of its own: ${expansion(messages)}`);
  await opener.close();
}
