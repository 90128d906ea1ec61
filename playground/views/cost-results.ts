// What was measured: each handshake's parts, each cipher's line, and where the two meet.
import type { CipherCost, Costs, Delivery, HandshakeCost, OnePassCost, Side, SuiteCost } from "itls/lab";
import { html } from "../ui/dom.js";
import { duration, rounded, SUITE_TITLES, size, volume } from "../ui/format.js";
import { folded, hint, legend, panel, subtitle, table } from "../ui/parts.js";

const SIDES = ["client", "server"] as const;
const PARTS = {
  overheadMs: "protocol overhead",
  authenticationMs: "authentication",
  forwardSecrecyMs: "forward secrecy",
  restMs: "the rest",
} as const;
const PART_NAMES = Object.keys(PARTS) as (keyof typeof PARTS)[];

function bar(cost: HandshakeCost, side: Side, longestMs: number): HTMLElement {
  const segments = PART_NAMES.map((part) =>
    html("span", {
      class: part,
      title: `${PARTS[part]}, ${duration(cost[side][part])}`,
      "--share": cost[side][part] / longestMs,
    }),
  );
  const drawn = html("div", { class: "bar", "aria-hidden": "true" }, ...segments);
  return html("div", { class: "split-bar" }, duration(cost[side].totalMs), drawn);
}

function suiteTable({ handshakes }: Costs, label: string, cell: (cost: SuiteCost, side: Side) => string) {
  const suites = (handshakes[0]?.suites ?? []).map(({ suite }) => SUITE_TITLES[suite]);
  const rows = handshakes.map(({ title, suites }) => [
    title,
    ...suites.map((cost) => SIDES.map((side) => cell(cost, side)).join(" / ")),
  ]);
  return table(label, ["Client / server", ...suites], rows);
}

function handshakePanel(costs: Costs): HTMLElement {
  const { handshakes } = costs;
  const longestMs = Math.max(...handshakes.flatMap((each) => SIDES.map((side) => each[side].totalMs))) || 1;
  const bars = table(
    "CPU time",
    ["Handshake", "Client", "Server"],
    handshakes.map((each) => [each.title, ...SIDES.map((side) => bar(each, side, longestMs))]),
  );
  bars.classList.add("splits");
  const numbers = handshakes.map((each) => [
    each.title,
    ...PART_NAMES.map((part) => SIDES.map((side) => rounded(each[side][part])).join(" / ")),
  ]);
  return panel(
    "Where a handshake's time goes",
    subtitle("CPU time for a connection, through its close, before any slow-down."),
    legend(PARTS),
    bars,
    hint(
      "Overhead is a PSK handshake with no Diffie-Hellman. Authentication is signatures or pairings, with the hiding " +
        "of the name. Forward secrecy includes any ML-KEM. The rest is " +
        "early keys, tickets, sealed state and carrying certificates. The split is from Gerasymchuk, “TLS for " +
        "Internet of Things”, 2019.",
    ),
    folded("Each part, in ms", table("Each part", ["Client / server", ...Object.values(PARTS)], numbers)),
    folded(
      "Under each suite, in ms",
      suiteTable(costs, "Under each suite", ({ ms }, side) => rounded(ms[side])),
    ),
  );
}

function lineRow(title: string, { overheadBytes, seal, open }: CipherCost | OnePassCost): string[] {
  const fits = [seal, open].flatMap(({ perRecordUs, perByteNs }) => [
    `${rounded(perRecordUs)} µs`,
    `${rounded(perByteNs)} ns`,
  ]);
  return [title, volume(overheadBytes), ...fits, Math.min(seal.r2, open.r2).toFixed(3)];
}

function cipherRow(cipher: CipherCost): string[] {
  const { suite, fromSize } = cipher;
  return lineRow(SUITE_TITLES[suite] + (fromSize > 0 ? `, the host's, from ${size(fromSize)}` : ""), cipher);
}

function onePassPanel({ onePass }: Costs): HTMLElement {
  const both = (ms: Record<Side, number>): string => SIDES.map((side) => duration(ms[side])).join(" / ");
  const setUp = onePass.map(({ title, pairingMs, streamMs, streamBytes }) => [
    title,
    both(pairingMs),
    ...(streamBytes > 0 ? [both(streamMs), size(streamBytes)] : ["", ""]),
  ]);
  const headings = ["Kind", "Adds", "Seal a message", "and a byte", "Open a message", "and a byte", "R²"];
  return panel(
    "One-pass messages",
    subtitle("CPU time before any slow-down. There is no handshake, and no choice of cipher."),
    table("Set-up", ["Client / server", "A pair of names, each epoch", "A stream", "Its bytes"], setUp),
    html("h3", {}, "Each message"),
    table(
      "Messages",
      headings,
      onePass.map((cost) => lineRow(cost.title, cost)),
    ),
    hint(
      "With an ephemeral key, each message or stream costs a pairing, beside which its size hardly matters.",
    ),
  );
}

const CIPHER_HEADINGS = [
  "Cipher",
  "Adds",
  "Seal a record",
  "and a byte",
  "Open a record",
  "and a byte",
  "R²",
];

export function measuredPanels(all: Costs, delivery: Delivery): HTMLElement[] {
  if (delivery === "one-way") return [onePassPanel(all)];
  const isShown = (each: { delivery: Delivery }): boolean => each.delivery === delivery;
  const costs = { ...all, handshakes: all.handshakes.filter(isShown), ciphers: all.ciphers.filter(isShown) };
  return [
    handshakePanel(costs),
    panel(
      "Records",
      subtitle("A line fitted to each cipher: a cost for each record, and one for each byte."),
      table("Ciphers", CIPHER_HEADINGS, costs.ciphers.map(cipherRow)),
      html("h3", {}, "The data that costs as much as the handshake"),
      suiteTable(costs, "Break-even", ({ breakEvenBytes }, side) => volume(breakEvenBytes[side])),
      hint(
        "In full records, which the client seals and the server opens. If a connection carries less, choose the " +
          "handshake with care; if more, the cipher.",
      ),
    ),
  ];
}
