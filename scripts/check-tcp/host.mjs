// One side of every connection, in a network namespace of its own. Each line of input is a command, and gets a line
// of output. It ends when its input does, and the namespace goes with it.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

/** For each client port, when each milestone was reached. */
const reached = {};

/** Takes this side's steps as their bytes arrive. A step's CPU time is spent asleep. */
async function play(socket, port, { steps, nagle }, side) {
  reached[port] ??= {};
  socket.setNoDelay(!nagle).resume();
  for (const { after, cpuMs, output, milestones } of steps.filter((step) => step.side === side)) {
    while (socket.bytesRead < after) await once(socket, "data");
    for (const milestone of milestones) reached[port][milestone] ??= performance.now();
    if (cpuMs > 0) await sleep(cpuMs);
    if (output !== "") socket.write(Buffer.from(output, "base64"));
  }
}

/** A connection that the kernel gives up on is reported as unfinished. */
const ignore = () => {};

const running = [];

const commands = {
  async serve({ address, scripts, connections }) {
    const server = createServer((socket) => {
      const port = socket.on("error", ignore).remotePort;
      const planned = connections.find((connection) => connection.port === port);
      if (planned === undefined) socket.resume();
      else running.push(play(socket, port, scripts[planned.script], "server").catch(ignore));
    });
    await once(server.listen({ ...address, backlog: 2048 }), "listening");
  },

  /** The kernel caches a peer's metrics only once a connection to it has closed. */
  async visit({ address, pauseMs }) {
    await once(connect(address).end().resume(), "close");
    await sleep(pauseMs);
  },

  async dial({ address, scripts, connections, gapMs, limitMs }) {
    for (const { port, script } of connections) {
      const socket = connect({ ...address, localPort: port }).on("error", ignore);
      // The SYN leaves on the next tick.
      process.nextTick(() => {
        reached[port] = { syn: performance.now() };
      });
      const played = once(socket, "connect").then(() => play(socket, port, scripts[script], "client"));
      running.push(played.catch(ignore));
      await sleep(gapMs);
    }
    await Promise.race([Promise.all(running), sleep(limitMs)]);
  },

  async report({ limitMs }) {
    await Promise.race([Promise.all(running), sleep(limitMs)]);
    return reached;
  },
};

console.log("{}");
const lines = createInterface(process.stdin).on("close", () => process.exit());
for await (const line of lines) {
  const command = JSON.parse(line);
  console.log(JSON.stringify((await commands[command.name](command)) ?? {}));
}
