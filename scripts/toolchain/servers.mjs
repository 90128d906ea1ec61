// The servers that the fleet's tests start on loopback. Each function resolves to a program's path.
import { join } from "node:path";
import { isProgram, which } from "../lib/process.mjs";
import { obtain } from "./obtain.mjs";
import { TOOLS } from "./routes.mjs";

// Daemons are often in an sbin, which is on root's PATH only.
function server(tool, ...names) {
  const inFolders = (...folders) => folders.flatMap((folder) => names.map((name) => join(folder, name)));
  return obtain(tool, {
    find: () => which(...names, ...inFolders("/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin")),
    fromConda: (prefix) => inFolders(join(prefix, "bin"), join(prefix, "sbin")).find(isProgram),
  });
}

export const redis = () => server(TOOLS.redis, "redis-server", "valkey-server");
export const valkey = () => server(TOOLS.valkey, "valkey-server");
export const mosquitto = () => server(TOOLS.mosquitto, "mosquitto");
export const nginx = () => server(TOOLS.nginx, "nginx");

// These are put through a tunnel.
export const curl = () => server(TOOLS.curl, "curl");
export const sshd = () => server(TOOLS.openssh, "sshd");
export const coapServer = () => server(TOOLS.libcoap, "coap-server-notls", "coap-server");
