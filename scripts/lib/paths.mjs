import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const root = resolve(dirname(fileURLToPath(import.meta.url)), "..", "..");

/** The folder for toolchains, sources and ccache's files, which all of a user's clones share. */
export function cacheDirectory(env = process.env, platform = process.platform, home = homedir()) {
  if (env.ITLS_CACHE) return resolve(env.ITLS_CACHE);
  if (env.XDG_CACHE_HOME) return join(env.XDG_CACHE_HOME, "itls");
  if (platform === "darwin") return join(home, "Library", "Caches", "itls");
  if (platform === "win32") return join(env.LOCALAPPDATA ?? join(home, "AppData", "Local"), "itls");
  return join(home, ".cache", "itls");
}
