import { join } from "node:path";
import { which } from "../lib/process.mjs";
import { environment, findConda, hasEnvironment } from "./conda.mjs";

const PACKAGES = ["ccache=4"];

/** It only saves time, so it is downloaded only where the same files will be compiled twice. */
export async function ccacheIfAny({ mayDownload = false } = {}) {
  const installed = which("ccache");
  if (installed || !(hasEnvironment(PACKAGES) || (mayDownload && findConda()))) return installed;
  return environment(PACKAGES).then(
    (prefix) => join(prefix, "bin/ccache"),
    () => undefined,
  );
}
