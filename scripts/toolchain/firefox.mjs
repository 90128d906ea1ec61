import { which } from "../lib/process.mjs";
import { obtain } from "./obtain.mjs";
import { TOOLS } from "./routes.mjs";

export function firefox() {
  return obtain(TOOLS.firefox, {
    find: () => which("firefox", "firefox-esr", "/Applications/Firefox.app/Contents/MacOS/firefox"),
  });
}
