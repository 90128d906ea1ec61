// A configuration's options, as JavaScript to paste.
import { INPUTS, type Input, type Kit } from "./handshakes.js";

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

/** One object of options, and the call that takes it. */
export interface Declaration {
  readonly name: string;
  readonly use: string;
  readonly options: object;
}

/** The declarations, after a list of the inputs that they need. */
export function snippetOf(declare: (kit: Kit) => readonly Declaration[]): string {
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
  const declarations = declare({ input, findPsk });
  const inputs = (Object.keys(INPUTS) as Input[]).filter((name) => used.has(name));
  return [
    inputs.map((name) => `// ${name}: ${INPUTS[name]}`).join("\n"),
    ...declarations.map(
      ({ name, use, options }) => `// For ${use}\nconst ${name} = ${sourceOf(options, "")};`,
    ),
  ].join("\n\n");
}
