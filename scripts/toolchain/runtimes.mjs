// The other runtimes that test/package runs the tarball on. Each function resolves to a program's path.
import { join } from "node:path";
import { which } from "../lib/process.mjs";
import { obtain } from "./obtain.mjs";
import { TOOLS } from "./routes.mjs";

const runtime = (name) =>
  obtain(TOOLS[name], { find: () => which(name), fromConda: (prefix) => join(prefix, "bin", name) });

export const bun = () => runtime("bun");
export const deno = () => runtime("deno");
