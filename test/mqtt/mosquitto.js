// A real Mosquitto with ACLs, on loopback, for the length of one test.
import { writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import mqtt from "mqtt";
import { onTestFinished } from "vitest";
import { mosquitto } from "../../scripts/toolchain/servers.mjs";
import { scratchFolder } from "../scripts/scratch.js";
import { startServer } from "../support/server.js";

const ACL = `
pattern readwrite devices/%u/#
pattern readwrite clients/%c/#
`;
const OBSERVER_ACL = `
user observer
topic readwrite #
`;

/** `settings` are further lines of mosquitto.conf. */
export async function startMosquitto({ acl = ACL, settings = "allow_anonymous true" } = {}) {
  const folder = scratchFolder({ acl: acl + OBSERVER_ACL }, 0o600);
  const config = join(folder, "mosquitto.conf");
  const argsFor = (port) => {
    const lines = [`listener ${port} 127.0.0.1`, `acl_file ${join(folder, "acl")}`, settings];
    // Started by root, it would become a user who cannot read the folder.
    writeFileSync(config, [...lines, `user ${userInfo().username}`, "log_dest stderr", ""].join("\n"));
    return ["-c", config];
  };
  const server = await startServer(await mosquitto(), argsFor, / running/, "stderr");
  const address = { host: "127.0.0.1", port: server.port };

  return Object.assign(server, {
    address,
    /** A client beside the gateway that may do anything. `seen` gets each [topic, text]. */
    async observe() {
      const client = await mqtt.connectAsync({ ...address, username: "observer", reconnectPeriod: 0 });
      onTestFinished(() => client.end(true));
      client.seen = [];
      client.on("message", (topic, payload) => client.seen.push([topic, String(payload)]));
      await client.subscribeAsync("#", { qos: 1 });
      return client;
    },
  });
}
