import { fork } from "node:child_process";
import { once } from "node:events";

/**
 * Gives `use` a function that starts server.mjs or client.mjs as "tls", "plain", "wasm" or "native". That returns a
 * function which puts one question to the process. All are ended afterwards.
 */
export async function withProcesses(execPath, keysFile, use) {
  const started = [];
  function start(program, contender) {
    const child = fork(new URL(`${program}.mjs`, import.meta.url), [keysFile, contender], {
      execPath,
      execArgv: ["--expose-gc"],
      env: { ...process.env, ITLS_ENGINE: contender === "native" ? "native" : "wasm" },
    });
    const exited = once(child, "exit");
    const next = () =>
      Promise.race([
        once(child, "message").then(([message]) => message),
        exited.then(() => Promise.reject(new Error(`the ${contender} ${program} ended early`))),
      ]);
    const ready = next();
    const ask = (...question) => ready.then(() => child.send(question)).then(next);
    ask.kill = () => child.kill("SIGKILL") && exited;
    started.push(ask);
    return ask;
  }
  try {
    return await use(start);
  } finally {
    await Promise.all(started.map((each) => each.kill()));
  }
}
