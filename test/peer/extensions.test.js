// Duplicate, unknown and misplaced extensions, in every message that has any, of every mode.
import { describe, test } from "vitest";
import { isPlaintext, messageScenesOf } from "./harness/faults.js";
import { ALL_CELLS } from "./harness/modes.js";
import { doubling, forging, withExtensions } from "./harness/plans.js";
import { thinned } from "./harness/thinning.js";
import { earnedBy, expectEnd, expectServed } from "./harness/verdict.js";
import { EMPTY, join } from "./scripted/bytes.js";

// RFC 8446, section 4.2, RFC 9146, and the protocol's own. A ClientHello may have any.
const PLACES = {
  server_name: ["EncryptedExtensions"],
  max_fragment_length: ["EncryptedExtensions"],
  record_size_limit: ["EncryptedExtensions"],
  supported_groups: ["EncryptedExtensions"],
  signature_algorithms: ["CertificateRequest"],
  alpn: ["EncryptedExtensions"],
  pre_shared_key: ["ServerHello"],
  early_data: ["EncryptedExtensions", "NewSessionTicket", "ClientTicket"],
  supported_versions: ["ServerHello", "HelloRetryRequest"],
  cookie: ["HelloRetryRequest"],
  psk_key_exchange_modes: [],
  key_share: ["ServerHello", "HelloRetryRequest"],
  connection_id: ["ServerHello"],
  identity_share: [
    "ServerHello",
    "HelloRetryRequest",
    "EncryptedExtensions",
    "NewSessionTicket",
    "ClientTicket",
  ],
  hidden_share: ["ServerHello"],
  early_key: [],
  resumption: ["HelloRetryRequest", "NewSessionTicket", "ClientTicket"],
  puzzle_solution: [],
};
const ANSWERS = ["ServerHello", "HelloRetryRequest", "EncryptedExtensions"];

const extensionsOf = ({ fields }) =>
  new Set(fields.flatMap(({ path }) => path.match(/^message\.extensions\.(\w+)\./)?.[1] ?? []));

function casesOf(scene) {
  const { item } = scene;
  const { name } = item;
  const misplaced = Object.keys(PLACES).filter(
    (each) => !/ClientHello/.test(name) && !PLACES[each].includes(name),
  );
  return [
    ...[...extensionsOf(item)].map((each) => [`two ${each}`, doubling(name, each), "illegal_parameter"]),
    ...misplaced.map((each) => [
      `a misplaced ${each}`,
      withExtensions(name, { [each]: EMPTY }),
      "illegal_parameter",
    ]),
    [
      "an unknown extension",
      withExtensions(name, { unknown: join("anything") }),
      ANSWERS.includes(name) ? "unsupported_extension" : "closed",
    ],
  ].map(([what, plan, outcome]) => [`${name} with ${what}`, scene, plan, outcome]);
}

describe.each(ALL_CELLS)("$title", (cell) => {
  const hasExtensions = ({ item }) => item.fields.some(({ path }) => path === "message.extensions.length");

  const cases = messageScenesOf(cell).filter(hasExtensions).flatMap(casesOf);

  test.each(thinned(cases, 10))("%s", (_, scene, plan, outcome) => {
    if (outcome === "closed") {
      expectServed(cell.run(plan), cell);
    } else if (cell.datagram && isPlaintext(scene.item)) {
      expectServed(cell.run(forging(plan)), cell);
    } else {
      expectEnd(cell.run(plan), outcome, earnedBy(scene.before, cell.mode));
    }
  });
});
