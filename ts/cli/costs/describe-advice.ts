import type { Advice, Choice, Situation } from "../../lab/index.js";
import { decimal, table } from "../terminal.js";

const COUNTED = {
  client: "the client's CPU time and the link's time",
  server: "the server's CPU time",
  both: "both sides' CPU time and the link's time",
};

const bullets = (heading: string, lines: readonly string[]): string =>
  lines.length === 0 ? "" : [heading, ...lines.map((line) => `- ${line}`)].join("\n");

function describeChoice({ suite, costMs, fullShare, givesUp, cautions, code }: Choice, verdict: string) {
  const cost = `${decimal(costMs, 2)} ms`;
  const full = fullShare > 0 ? ` One connection in ${Math.round(1 / fullShare)} is a full handshake.` : "";
  return [
    `${verdict}\n${suite ? `With ${suite}, it costs ${cost} a connection` : `It costs ${cost} a batch`}.${full}`,
    bullets(
      "It gives up:",
      givesUp.map(({ service, meaning }) => `${service}: ${meaning}`),
    ),
    bullets("Also know:", cautions),
    code,
  ];
}

export function describeAdvice(
  { verdict, choice, candidates }: Advice,
  { constrained = "client" }: Situation,
) {
  const rows = table(candidates, {
    "  handshake": ({ handshake }) => `${handshake === choice?.handshake ? ">" : " "} ${handshake}`,
    "cost ms": ({ costMs }) => decimal(costMs, 2),
    "client ms": ({ cpuMs }) => decimal(cpuMs.client, 2),
    "server ms": ({ cpuMs }) => decimal(cpuMs.server, 2),
    "link ms": ({ linkMs }) => decimal(linkMs),
    bytes: ({ bytes }) => bytes,
  }).split("\n");
  // Lists read better from the left.
  const lacks = ["lacks", ...candidates.map((each) => each.lacks.join(", "))];
  return [
    ...(choice ? describeChoice(choice, verdict) : []),
    `The cost is ${COUNTED[constrained]}:`,
    rows.map((row, i) => `${row}  ${lacks[i]}`.trimEnd()).join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}
