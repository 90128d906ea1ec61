import type { CipherCost, Costs, Fit, HandshakeCost, OnePassCost, Side, SuiteCost } from "../../lab/index.js";
import { sum } from "../../lab/statistics.js";
import { SUITES, type Suite } from "../../options/algorithms.js";
import { decimal, table } from "../terminal.js";

const shortName = (suite: Suite): string => suite.replace(/^TLS_|(_POLY1305)?_SHA\d+$/g, "");

const both = ({ client, server }: Record<Side, number>, places: number, unit = 1): string =>
  `${decimal(client / unit, places)} / ${decimal(server / unit, places)}`;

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
  const columns = SUITES.map((suite) => [
    shortName(suite),
    ({ suites }: HandshakeCost) => suites.filter((each) => each.suite === suite).map(cell)[0],
  ]);
  return `${heading}\n${table(handshakes, { handshake: ({ id }) => id, ...Object.fromEntries(columns) })}`;
}

function lineColumns(unit: string) {
  const columnsOf = (name: "seal" | "open") => {
    const cell = (member: keyof Fit, places: number) => (each: CipherCost | OnePassCost) =>
      decimal(each[name][member], places);
    return {
      [`${name} us/${unit}`]: cell("perRecordUs", 2),
      [`${name} ns/byte`]: cell("perByteNs", 2),
      [`${name} R2`]: cell("r2", 3),
    };
  };
  const adds = ({ overheadBytes }: CipherCost | OnePassCost) => overheadBytes;
  return { "adds B": adds, ...columnsOf("seal"), ...columnsOf("open") };
}

function cipherTable({ ciphers }: Costs): string {
  const rows = table(ciphers, {
    cipher: ({ suite, fromSize }) => shortName(suite) + (fromSize > 0 ? `, Node's, from ${fromSize} B` : ""),
    in: ({ delivery }) => (delivery === "stream" ? "TLS" : "DTLS"),
    ...lineColumns("record"),
  });
  return `Records: time = per record + per byte x size\n${rows}`;
}

function onePassTables({ onePass }: Costs): string[] {
  const kind = ({ id }: OnePassCost) => id;
  const setUp = table(onePass, {
    kind,
    "a pair of names, ms": ({ pairingMs }) => both(pairingMs, 2),
    "a stream, ms": ({ streamMs, streamBytes }) => (streamBytes > 0 ? both(streamMs, 2) : undefined),
    "a stream, B": ({ streamBytes }) => streamBytes || undefined,
  });
  return [
    `One-pass set-up: client / server\n${setUp}`,
    `One-pass messages\n${table(onePass, { kind, ...lineColumns("message") })}`,
  ];
}

function connectionTables(costs: Costs, eachSuite: boolean): string[] {
  const bySuite = [
    suiteTable(costs, "CPU time under each suite, in ms: client / server", ({ ms }) => both(ms, 2)),
    suiteTable(costs, "Bytes of a connection under each suite", ({ flights }) => String(sum(flights))),
  ];
  return [
    "A connection is the handshake, a request and a reply of one byte, any ticket, and the close.",
    splitTable(costs, "client"),
    splitTable(costs, "server"),
    ...(eachSuite ? bySuite : []),
    cipherTable(costs),
    suiteTable(
      costs,
      "Break-even, in kB of full records that cost as much as the handshake: client sealing / server opening",
      ({ breakEvenBytes }) => both(breakEvenBytes, 0, 1000),
    ),
  ];
}

export function describeCosts(costs: Costs, eachSuite: boolean): string {
  return [
    ...(costs.handshakes.length > 0 ? connectionTables(costs, eachSuite) : []),
    ...(costs.onePass.length > 0 ? onePassTables(costs) : []),
    `Samples varied by ${Math.round(100 * costs.noise)}%. Times are elapsed time, so a busy machine inflates them.`,
  ].join("\n\n");
}
