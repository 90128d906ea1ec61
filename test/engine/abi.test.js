// ts/engine repeats the order of the C enums, structs and tables that it passes as numbers.
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import * as abi from "../../ts/engine/abi.js";
import { readEvent } from "../../ts/engine/events.js";

const pathOf = (path) => new URL(`../../${path}`, import.meta.url);
const read = (path) => readFileSync(pathOf(path), "utf8");
const headers = readdirSync(pathOf("wasm/include/itls"))
  .map((name) => read(`wasm/include/itls/${name}`))
  .join("")
  .replace(/\/\/.*/g, "");

const dashed = (name) => name.toLowerCase().replaceAll("_", "-");

function valuesOf(type) {
  const [, body] = new RegExp(`typedef enum \\{([^}]*)\\} ${type};`).exec(headers);
  const names = [];
  for (const [, name, value] of body.matchAll(/ITLS_[A-Z]+_(\w+) = (\d+)/g)) {
    names[value] = dashed(name);
  }
  return names;
}

/** As [type, name], for the struct that the name follows. */
function membersOf(struct) {
  const [, body = ""] = new RegExp(`struct \\{([^{}]*)\\} ${struct};`).exec(headers) ?? [];
  return [...body.matchAll(/(\w+) (\w+);/g)].map(([, type, name]) => [type, name]);
}

test.each([
  ["itls_role", abi.ROLES],
  ["itls_mode", abi.MODES],
  ["itls_resumption", abi.RESUMPTIONS],
  ["itls_delivery", abi.DELIVERIES],
  ["itls_post_quantum", abi.POST_QUANTUM.map((name) => `quantum-${name}`)],
  ["itls_hello_proof", abi.HELLO_PROOFS],
  ["itls_spend_kind", abi.SPEND_KINDS],
  ["itls_early_data", abi.EARLY_DATA],
  ["itls_early_reason", abi.EARLY_REASONS],
  ["itls_level", abi.LEVELS],
  ["itls_message_kind", abi.MESSAGE_KINDS],
  ["itls_retransmission", abi.RETRANSMISSIONS],
  ["itls_route_kind", abi.ROUTE_KINDS],
])("%s is the same in C and TypeScript", (type, list) => {
  expect(list).toEqual(valuesOf(type));
});

test("so are the port's options", () => {
  const table = [...read("wasm/ports/wasm/options.c").matchAll(/^ +(NUMBER|BYTES)\("([\w-]+)"/gm)];
  expect([
    ...abi.NUMBER_OPTIONS.map((name) => `NUMBER ${name}`),
    ...abi.BYTES_OPTIONS.map((name) => `BYTES ${name}`),
  ]).toEqual(table.map(([, kind, name]) => `${kind} ${name}`));
});

test("so is itls_info, whose members each start a word", () => {
  const flat = (struct, prefix = "") =>
    membersOf(struct).flatMap(([type, name], index, members) => {
      expect(type).toMatch(
        members[index - 1]?.[0] === "bool" ? /^(itls_\w+|uint32_t)$/ : /^(itls_\w+|uint32_t|bool)$/,
      );
      const fact = prefix + dashed(name).replace("resumed-from", "resumption").replace(/^is-/, "");
      return type === "itls_party" ? flat(type, `${fact}-`) : [[fact, type === "itls_bytes" ? 2 : 1]];
    });
  expect(Object.entries(abi.FACTS)).toEqual(flat("itls_info"));
});

const READ_AS = { itls_bytes: "bytes", bool: "flag", uint8_t: "byte", uint32_t: "word", itls_fault: "word" };

test.each(valuesOf("itls_event_type"))("so is the event %s", (type) => {
  // Each read gives the way in which it was made, but for the first, which is of the event's type.
  const struct = Object.fromEntries(Object.values(READ_AS).map((way) => [way, () => way]));
  struct.choice = (readers) => {
    struct.choice = (names) => names;
    return readers[valuesOf("itls_event_type").indexOf(type)];
  };
  const members = membersOf(type.replaceAll("-", "_")).map(([cType, name]) => [
    name.replace(/_(.)/g, (_, letter) => letter.toUpperCase()),
    READ_AS[cType] ?? valuesOf(cType),
  ]);
  expect(Object.entries(readEvent(struct))).toEqual([["type", type], ...members]);
});

test("so are the sizes", () => {
  const size = (name) => Number(new RegExp(`ITLS_${name}_SIZE = (\\d+)`).exec(headers)[1]);
  expect([abi.SECRET_SIZE, abi.KEY_SIZE.client, abi.KEY_SIZE.server, abi.SEALING_KEY_SIZE]).toEqual(
    ["SECRET", "CLIENT_KEY", "SERVER_KEY", "SEALING_KEY"].map(size),
  );
});

test("every fault that TypeScript explains exists in C", () => {
  const explained = [...read("ts/engine/faults.ts").matchAll(/^ {2}([A-Z_]+): \[/gm)].map(([, name]) => name);
  expect(explained.length).toBeGreaterThan(25);
  expect(explained.filter((name) => !headers.includes(`X(${name},`))).toEqual([]);
});
