// The JSON parser of itls-sensor.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { obtain } from "./obtain.mjs";
import { TOOLS } from "./routes.mjs";

const PREFIXES = ["/usr", "/usr/local", "/opt/homebrew"];

/** Resolves to the folder that has its include/ and lib/. */
export function jansson() {
  return obtain(TOOLS.jansson, {
    find: () => PREFIXES.find((prefix) => existsSync(join(prefix, "include/jansson.h"))),
    fromConda: (prefix) => prefix,
  });
}
