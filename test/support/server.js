import { onTestFinished } from "vitest";
import { closedPort } from "./fixtures.js";
import { spawnProcess } from "./processes.js";

/**
 * A real server on loopback, for the length of one test. `argsFor` gets a free port. It is up once it has printed
 * `ready`, which is a pattern and "stdout" or "stderr". After `kill`, `start` brings it back on the same port.
 */
export async function startServer(program, argsFor, ...ready) {
  let running;
  const server = {
    async start() {
      running = spawnProcess(program, argsFor(server.port));
      await running.printed(...ready);
    },
    signal: (name) => running.child.kill(name),
    kill: () => running.stop(),
  };
  onTestFinished(server.kill);
  // Another test may take a free port first.
  for (let tries = 1; ; tries++) {
    server.port = await closedPort();
    try {
      await server.start();
      return server;
    } catch (error) {
      if (tries === 5) throw error;
    }
  }
}
