// What is said about tools that cannot be had.
import { ScriptError } from "../lib/report.mjs";
import { installLine, isPackaged } from "./routes.mjs";

const bullets = (tools) => tools.map(({ title }) => `\n  - ${title}`).join("");

function advice(tools, machine) {
  const unpackaged = tools.filter((tool) => !isPackaged(tool, machine));
  const packaged = tools.filter((tool) => isPackaged(tool, machine));
  const retry = machine.platform === "win32" ? "build inside WSL" : "try again";
  return [
    `these programs are missing:${bullets(tools)}`,
    packaged.length > 0 && `Run this, then ${retry}:\n\n  ${installLine(packaged, machine)}`,
    unpackaged.length > 0 &&
      "This system has no known package for these. Install them yourself, or micromamba, which is " +
        `used for all that conda-forge has:${bullets(unpackaged)}`,
  ];
}

export class MissingToolsError extends ScriptError {
  name = "MissingToolsError";

  constructor(tools, machine) {
    super(`${advice(tools, machine).filter(Boolean).join("\n\n")}\n`);
    this.tools = tools;
    this.machine = machine;
  }
}

/**
 * Calls each of `programs`, the functions of this folder, at the same time. Resolves to one error that names all
 * the missing tools, or to undefined.
 */
export async function missingAmong(programs) {
  const results = await Promise.allSettled([...new Set(programs)].map((program) => program()));
  const errors = results.filter(({ status }) => status === "rejected").map(({ reason }) => reason);
  const unexpected = errors.find((error) => !(error instanceof MissingToolsError));
  if (unexpected) throw unexpected;
  if (errors.length === 0) return undefined;
  return new MissingToolsError([...new Set(errors.flatMap(({ tools }) => tools))], errors[0].machine);
}

/** Resolves to what each of `programs` gives, or fails with every missing tool named. */
export async function obtainAll(programs) {
  const started = programs.map((program) => program());
  const missing = await missingAmong(started.map((result) => () => result));
  if (missing) throw missing;
  return Promise.all(started);
}
