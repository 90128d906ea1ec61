import type { Suite } from "../../connection/facts.js";
import type { CipherCost, Costs, Fit, HandshakeCost, Side, SuiteCost } from "../../lab/index.js";
import { sum } from "../../lab/statistics.js";
import { decimal, table } from "../terminal.js";

const shortName = (suite: Suite): string => suite.replace(/^TLS_|(_POLY1305)?_SHA\d+$/g, "");

function splitTable({ handshakes }: Costs, side: Side): string {
  const splits = table(handshakes, {
    handshake: ({ id }) => id,
    overhead: (each) => decimal(each[side].overheadMs, 2),
    authentication: (each) => decimal(each[side].authenticationMs, 2),
    "forward secrecy": (each) => decimal(each[side].forwardSecrecyMs, 2),
    rest: (each) => decimal(each[side].restMs, 2),
    total: (each) => decimal(each[side].totalMs, 2),
  });
  return `The ${side}'s CPU time for a connection, in ms\n${splits}`;
}

function suiteTable({ handshakes }: Costs, heading: string, cell: (cost: SuiteCost) => string): string {
  const columns = (handshakes[0]?.suites ?? []).map(({ suite }, i) => [
    shortName(suite),
    ({ suites }: HandshakeCost) => cell(suites[i] as SuiteCost),
  ]);
  return `${heading}\n${table(handshakes, { handshake: ({ id }) => id, ...Object.fromEntries(columns) })}`;
}

function cipherTable({ ciphers }: Costs): string {
  const columnsOf = (name: "seal" | "open") => {
    const cell = (member: keyof Fit, places: number) => (each: CipherCost) =>
      decimal(each[name][member], places);
    return {
      [`${name} us/record`]: cell("perRecordUs", 2),
      [`${name} ns/byte`]: cell("perByteNs", 2),
      [`${name} R2`]: cell("r2", 3),
    };
  };
  const rows = table(ciphers, {
    cipher: ({ suite, fromSize }) => shortName(suite) + (fromSize > 0 ? `, Node's, from ${fromSize} B` : ""),
    "adds B": ({ overheadBytes }) => overheadBytes,
    ...columnsOf("seal"),
    ...columnsOf("open"),
  });
  return `Records: time = per record + per byte x size\n${rows}`;
}

export function describeCosts(costs: Costs, eachSuite: boolean): string {
  const both = (client: number, server: number, places: number): string =>
    `${decimal(client, places)} / ${decimal(server, places)}`;
  const bySuite = [
    suiteTable(costs, "CPU time under each suite, in ms: client / server", ({ ms }) =>
      both(ms.client, ms.server, 2),
    ),
    suiteTable(costs, "Bytes of a connection under each suite", ({ flights }) => String(sum(flights))),
  ];
  return [
    splitTable(costs, "client"),
    splitTable(costs, "server"),
    ...(eachSuite ? bySuite : []),
    cipherTable(costs),
    suiteTable(
      costs,
      "Break-even, in kB of full records that cost as much as the handshake: client sealing / server opening",
      ({ breakEvenBytes: { client, server } }) => both(client / 1000, server / 1000, 0),
    ),
    "A connection is the handshake, a request and a reply of one byte, any ticket, and the close.\n" +
      "Times are elapsed time on this machine, so a busy one inflates them.",
  ].join("\n\n");
}
