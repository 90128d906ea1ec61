// The advisor's answer.
import { type Advice, type Candidate, type Choice, SERVICES } from "itls/lab";
import type { Settings } from "../settings/settings.js";
import { type Child, html } from "../ui/dom.js";
import { copyOnClick } from "../ui/export.js";
import { duration, rounded, volume } from "../ui/format.js";
import { folded, hint, table } from "../ui/parts.js";

const COUNTED = {
  client: "the client's CPU time and the link's time",
  server: "the server's CPU time",
  both: "both sides' CPU time and the link's time",
};
const SHORTLISTED = 4;
const HEADINGS = ["Mode", "Cost", "Client CPU", "Server CPU", "Link", "Bytes", "Lacks"];

function list(title: string, items: readonly Child[][]): Child {
  const entries = items.map((item) => html("li", {}, ...item));
  return items.length > 0 && html("div", {}, html("h3", {}, title), html("ul", {}, ...entries));
}

function choiceParts({ givesUp, cautions, code }: Choice): HTMLElement {
  const copy = html("button", { type: "button" }, "Copy the options");
  copyOnClick(copy, () => code, "Select the options, and copy them yourself.");
  const lines = code.split(/(?<=\n)/).map((line) => (line.startsWith("//") ? html("span", {}, line) : line));
  const losses = givesUp.map(({ service, meaning }) => [
    html("b", {}, `${SERVICES[service].title}. `),
    meaning,
  ]);
  const notes = cautions.map((text) => [text]);
  return html(
    "div",
    { class: "reports" },
    html("div", { class: "stack terms" }, list("It gives up", losses), list("Also know", notes)),
    html(
      "div",
      { class: "snippet" },
      html("header", {}, html("h3", {}, "The options"), copy),
      html("pre", { role: "group", tabindex: 0, "aria-label": "The options" }, html("code", {}, ...lines)),
    ),
  );
}

function rowOf({ title, costMs, cpuMs, linkMs, bytes, lacks }: Candidate): Child[] {
  const times = [costMs, cpuMs.client, cpuMs.server, linkMs].map((ms) => duration(ms));
  return [title, ...times, volume(bytes), lacks.map((service) => SERVICES[service].title).join(", ")];
}

function ranking(label: string, candidates: readonly Candidate[], choice: Choice | null): HTMLElement {
  const element = table(label, HEADINGS, candidates.map(rowOf));
  element.classList.add("ranking");
  for (const [i, row] of element.querySelectorAll("tbody tr").entries()) {
    const { handshake, lacks } = candidates[i] as Candidate;
    row.className = handshake === choice?.handshake ? "chosen" : lacks.length > 0 ? "lacking" : "";
  }
  return element;
}

/** The best that meet the needs, and the cheapest that would if less were needed. */
function shortlist({ choice, candidates }: Advice): Candidate[] {
  const meeting = candidates.filter(({ lacks }) => lacks.length === 0).slice(0, SHORTLISTED);
  const cheaper = candidates.filter(({ costMs }) => costMs < (choice?.costMs ?? Infinity));
  return [...cheaper.slice(0, SHORTLISTED), ...meeting];
}

function summaryOf({ suite, costMs, fullShare }: Choice): string {
  const full = fullShare > 0 ? ` One connection in ${rounded(1 / fullShare)} is a full handshake.` : "";
  const cost = duration(costMs);
  return suite
    ? `With ${suite}, it costs ${cost} a connection.${full}`
    : `It costs ${cost} for each batch of messages.`;
}

export function adviceParts(advice: Advice, constrained: Settings["constrained"]): Child[] {
  const { verdict, choice } = advice;
  return [
    html(
      "div",
      { class: `report answer ${choice ? "held" : "broken"}` },
      html("h3", {}, verdict),
      html("p", {}, choice ? summaryOf(choice) : "Ask for less. The tables say what each mode lacks."),
    ),
    choice !== null && choiceParts(choice),
    html("h3", {}, "The runners-up, and what needing less would save"),
    ranking("The runners-up", shortlist(advice), choice),
    folded("Every mode, the cheapest first", ranking("Every mode", advice.candidates, choice)),
    hint(
      `The cost is ${COUNTED[constrained]}, as the mean for one connection or batch. A mode is left out if its ` +
        "ticket or state would run out between connections, or if it cannot carry the message.",
    ),
  ];
}
