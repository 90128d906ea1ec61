import { homedir } from "node:os";
import { join } from "node:path";
import { isProgram, which } from "../lib/process.mjs";
import { ScriptError } from "../lib/report.mjs";
import { obtain } from "./obtain.mjs";
import { TOOLS } from "./routes.mjs";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge"];

function usualPlaces() {
  const applications = ["/Applications", join(homedir(), "Applications")].flatMap((folder) =>
    ["Chromium", "Google Chrome", "Microsoft Edge"].map(
      (app) => `${folder}/${app}.app/Contents/MacOS/${app}`,
    ),
  );
  return [...applications, "/usr/bin/chromium", "/snap/bin/chromium", "/opt/google/chrome/chrome"];
}

/** Resolves to the path of a browser that Playwright can drive. */
export async function chromium() {
  const chosen = process.env.ITLS_CHROMIUM;
  if (!chosen)
    return obtain(TOOLS.chromium, { find: () => which(...NAMES) ?? usualPlaces().find(isProgram) });
  const path = which(chosen);
  if (!path) throw new ScriptError(`ITLS_CHROMIUM is ${chosen}, which is not a program.`);
  return path;
}
