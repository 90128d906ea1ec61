// Every byte that the peer sends in an honest run, with its meaning, and which of them are worth a case.
import { CONTENT, HEADER_SIZE } from "../scripted/records.js";
import { scenesOf } from "./faults.js";

const HEADER = [
  ["record.type", 1],
  ["record.version", 2],
  ["record.length", 2],
];

const spread = (fields) =>
  fields.flatMap(([path, size]) => Array.from({ length: size }, (_, index) => ({ path, size, index })));

const layoutOf = (item) => item.fields.map(({ path, bytes }) => [path, bytes.length]);

/** Each with its `flight` and `offset` in it, and the scene of its record's first item. */
export function wirePositions(cell) {
  const scenes = scenesOf(cell);
  const flightSizes = [];
  return cell.honest().link.records.flatMap(({ bytes, flight, key, items }) => {
    const scene = scenes.find(({ item }) => item === items[0]);
    const body =
      key.level === "plaintext" ? items.flatMap(layoutOf) : [["ciphertext", bytes.length - HEADER_SIZE]];
    const start = flightSizes[flight] ?? 0;
    flightSizes[flight] = start + bytes.length;
    const kind = `${key.level} ${items.map(({ name }) => name).join(" and ")}`;
    return spread([...HEADER, ...body]).map((at, i) => ({
      ...at,
      kind,
      scene,
      flight,
      offset: start + i,
      byte: bytes[i],
    }));
  });
}

/** The bytes of the encrypted handshake messages, each with its `offset` in its message. */
export function plaintextPositions(cell) {
  return scenesOf(cell)
    .filter(({ item }) => item.type === CONTENT.handshake && item.key.level !== "plaintext")
    .flatMap((scene) => {
      const { name: kind, bytes } = scene.item;
      return spread(layoutOf(scene.item)).map((at, offset) => ({
        ...at,
        kind,
        scene,
        offset,
        byte: bytes[offset],
      }));
    });
}

const DIFFERS_EACH_TIME =
  /ciphertext$|random$|keyExchange$|verifyData$|\.(sealed|ticket|share|identity|age|ageAdd|binders\.item|cookie\.value|state|nonce|der|signature)$/;

// Only a certificate, the record that holds one, or an ML-KEM share is this long. The last has little structure.
function isSampled({ path, size, index }) {
  const [ends, step] = path.endsWith(".share") ? [2, 199] : [16, 11];
  return size <= 300 || index < ends || index >= size - ends || index % step === 0;
}

/**
 * Leaves out each byte that an earlier cell has in the same role, kind of record, field and circumstances, and
 * with the same value unless the field is random. Of a very long field it keeps the ends and a sample.
 */
export function withoutRepeats(cells, positionsOf, circumstances = () => "") {
  const seen = new Set();
  return cells.map((cell) => {
    const identify = (at) => {
      const value = DIFFERS_EACH_TIME.test(at.path) ? "" : at.byte;
      return [cell.role, at.kind, at.path, at.size, at.index, value, circumstances(cell, at)].join();
    };
    const positions = positionsOf(cell).filter((at) => isSampled(at) && !seen.has(identify(at)));
    for (const at of positions) {
      seen.add(identify(at));
    }
    return { ...cell, positions };
  });
}

/** One row for each field, so that a test's name says what it flips. */
export function byField(cells) {
  return cells.flatMap((cell) => {
    const rows = new Map();
    for (const at of cell.positions) {
      const title = `${cell.title}: ${at.kind}, ${at.path}`;
      rows.set(title, [...(rows.get(title) ?? []), at]);
    }
    return [...rows].map(([title, positions]) => [title, cell, positions]);
  });
}
