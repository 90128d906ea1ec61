import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import * as abi from "../../ts/engine/abi.js";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const header = read("wasm/include/itls/itls.h");

function members(type) {
  const [, body] = new RegExp(`typedef enum \\{([^}]*)\\} ${type};`).exec(header);
  const names = [];
  for (const [, name, value] of body.matchAll(/ITLS_[A-Z]+_(\w+) = (\d+)/g)) {
    names[value] = name.toLowerCase().replaceAll("_", "-");
  }
  return names.filter((name) => name !== "count");
}

test.each([
  ["itls_role", abi.ROLES],
  ["itls_authority_part", abi.AUTHORITY_PARTS],
  ["itls_number_option", abi.NUMBER_OPTIONS],
  ["itls_bytes_option", abi.BYTES_OPTIONS],
  ["itls_fact", abi.FACTS],
  ["itls_mode", abi.MODES],
  ["itls_resumption", abi.RESUMPTIONS],
  ["itls_standing", abi.STANDINGS],
  ["itls_delivery", abi.DELIVERIES],
  ["itls_early_data", abi.EARLY_DATA],
  ["itls_early_reason", abi.EARLY_REASONS],
  ["itls_level", abi.LEVELS],
  ["itls_message_kind", abi.MESSAGE_KINDS],
  ["itls_retransmission", abi.RETRANSMISSIONS],
  ["itls_event", abi.EVENTS],
])("%s is the same in C and TypeScript", (type, list) => {
  expect(list).toEqual(members(type));
});

test("so are the sizes", () => {
  const size = (name) => Number(new RegExp(`ITLS_${name}_SIZE = (\\d+)`).exec(header)[1]);
  expect([
    abi.SECRET_SIZE,
    abi.KEY_SIZE.client,
    abi.KEY_SIZE.server,
    abi.TICKET_ID_SIZE,
    abi.SEALING_KEY_SIZE,
  ]).toEqual(["SECRET", "CLIENT_KEY", "SERVER_KEY", "TICKET_ID", "SEALING_KEY"].map(size));
});

test("every fault that TypeScript explains exists in C", () => {
  const explained = [...read("ts/engine/faults.ts").matchAll(/^ {2}([A-Z_]+): \[/gm)].map(([, name]) => name);
  const faults = read("wasm/include/itls/faults.h");
  expect(explained.length).toBeGreaterThan(25);
  expect(explained.filter((name) => !faults.includes(`X(${name},`))).toEqual([]);
});
