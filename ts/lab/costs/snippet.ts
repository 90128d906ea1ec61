// A configuration's options, as JavaScript to paste.
import type { Suite } from "../../connection/facts.js";
import { type Handshake, INPUTS, type Input, optionsOf } from "./handshakes.js";

const LINE_WIDTH = 76;
const INDENT = "  ";

/** Printed as it is. */
class Code {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** `taken` is how much of its first line is already used. */
function sourceOf(value: unknown, indent: string, taken = 0): string {
  if (value instanceof Code) {
    return value.text.replaceAll("\n", `\n${indent}`);
  }
  if (typeof value !== "object" || Array.isArray(value)) {
    return JSON.stringify(value);
  }
  const inner = indent + INDENT;
  const members = Object.entries(value as object).map(([name, member]) => {
    const text = sourceOf(member, inner, `${inner + name}: `.length);
    return text === name ? name : `${name}: ${text}`;
  });
  const line = `{ ${members.join(", ")} }`;
  return taken > 0 && taken + line.length < LINE_WIDTH && !line.includes("\n")
    ? line
    : `{\n${members.map((member) => `${inner + member},\n`).join("")}${indent}}`;
}

/** Declares `gatewayOptions` and `clientOptions`. With `ticketSeconds`, tickets last that long. */
export function snippetOf(handshake: Handshake, suite: Suite, ticketSeconds: number | undefined): string {
  const used = new Set<Input>();
  const input = (name: Input): Code => {
    used.add(name);
    return new Code(name);
  };
  const findPsk = (terms: object): Code => {
    const found = sourceOf({ key: new Code(`${input("pskTable").text}.get(identity)`), ...terms }, INDENT);
    return new Code(
      `(identity) => {\n  if (!pskTable.has(identity)) return undefined;\n  return ${found};\n}`,
    );
  };
  const { client, gateway } = optionsOf(handshake, { input, findPsk }, suite);
  if (ticketSeconds !== undefined) {
    gateway.tickets = { ...(gateway.tickets as object), lifetimeSeconds: ticketSeconds };
  }
  const inputs = (Object.keys(INPUTS) as Input[]).filter((name) => used.has(name));
  return [
    inputs.map((name) => `// ${name}: ${INPUTS[name]}`).join("\n"),
    `// For listen({ ...gatewayOptions, tcp: { port } }, handler)\nconst gatewayOptions = ${sourceOf(gateway, "")};`,
    `// For connect(url, clientOptions)\nconst clientOptions = ${sourceOf(client, "")};`,
  ].join("\n\n");
}
