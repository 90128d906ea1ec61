// What the table's parts share. Each is a program that takes the file of keys and prints its rows as JSON.
import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";

export const keysFile = process.argv[2];
export const keys = JSON.parse(readFileSync(keysFile, "utf8"));

export function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

export function report(rows) {
  const where = `Node ${process.versions.node.split(".")[0]}`;
  process.stdout.write(JSON.stringify(rows.map((row) => ({ where, ...row }))), () => process.exit());
}

/** Starts a program of this folder that calls `answer`, and returns a function that puts one question to it. */
export function startHelper(program) {
  const child = fork(new URL(program, import.meta.url), [keysFile], { execArgv: ["--expose-gc"] });
  child.on("exit", () => {
    throw new Error(`${program} ended early`);
  });
  return async (...question) => {
    child.send(question);
    return (await once(child, "message"))[0];
  };
}

/** It must be called before the program's first `await`, or a question could be missed. */
export function answer(handlers) {
  process.on("message", async ([name, ...rest]) => process.send((await handlers[name](...rest)) ?? null));
  process.on("disconnect", () => process.exit());
}

/** The CPU time of this process and of `server`, and the time on the clock, for each of `count` actions. */
export async function timeBothEnds(server, count, action) {
  const before = (await server("cpu")) + cpuMs();
  const start = performance.now();
  for (let i = 0; i < count; i++) await action(i);
  const elapsed = (performance.now() - start) / count;
  return { cpu: (cpuMs() + (await server("cpu")) - before) / count, elapsed };
}
