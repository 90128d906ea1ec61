// A real Mosquitto with ACLs, on loopback, for the length of one test.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import mqtt from "mqtt";
import { onTestFinished } from "vitest";
import { mosquitto } from "../../scripts/toolchain/servers.mjs";
import { scratchFolder } from "../scripts/scratch.js";
import { closedPort } from "../support/fixtures.js";

const ACL = `
pattern readwrite devices/%u/#
pattern readwrite clients/%c/#
`;
const OBSERVER_ACL = `
user observer
topic readwrite #
`;

const program = await mosquitto();

/** `settings` are further lines of mosquitto.conf. */
export async function startMosquitto({ acl = ACL, settings = "allow_anonymous true" } = {}) {
  const folder = scratchFolder({ acl: acl + OBSERVER_ACL }, 0o600);
  const config = join(folder, "mosquitto.conf");
  const address = { host: "127.0.0.1", port: 0 };
  let child;
  let exited;

  const broker = {
    address,
    log: "",
    /** Resolves to whether it got its port. */
    async start() {
      const lines = [`listener ${address.port} ${address.host}`, `acl_file ${join(folder, "acl")}`, settings];
      // Started by root, it would become a user who cannot read the folder.
      writeFileSync(config, [...lines, `user ${userInfo().username}`, "log_dest stderr", ""].join("\n"));
      child = spawn(program, ["-c", config], { stdio: ["ignore", "ignore", "pipe"] });
      exited = once(child, "close").then(() => false);
      broker.log = "";
      const running = new Promise((resolve) =>
        child.stderr.on("data", (text) => {
          broker.log += text;
          if (broker.log.includes(" running")) resolve(true);
        }),
      );
      return Promise.race([running, exited]);
    },
    async stop() {
      child.kill("SIGKILL");
      await exited;
    },
    /** A client beside the gateway that may do anything. `seen` gets each [topic, text]. */
    async observe() {
      const client = await mqtt.connectAsync({ ...address, username: "observer", reconnectPeriod: 0 });
      onTestFinished(() => client.end(true));
      client.seen = [];
      client.on("message", (topic, payload) => client.seen.push([topic, String(payload)]));
      await client.subscribeAsync("#", { qos: 1 });
      return client;
    },
  };

  onTestFinished(broker.stop);
  // Another test may take a free port first.
  for (let tries = 0; tries < 5; tries++) {
    address.port = await closedPort();
    if (await broker.start()) return broker;
  }
  throw new Error(`Mosquitto did not start: ${broker.log}`);
}
