// What server.mjs and client.mjs share. processes.mjs starts them.
import { readFileSync } from "node:fs";

export const keys = JSON.parse(readFileSync(process.argv[2], "utf8"));
export const contender = process.argv[3];
export const isItls = contender === "wasm" || contender === "native";

export const cpuMs = ({ user, system } = process.cpuUsage()) => (user + system) / 1000;

export function answer(handlers) {
  process.on("message", async ([name, ...rest]) => process.send((await handlers[name](...rest)) ?? null));
  process.on("disconnect", () => process.exit());
  process.send("ready");
}
