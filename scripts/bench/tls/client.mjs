// The clients of one server.
import { strictEqual } from "node:assert";
import { answer, cpuMs, isItls } from "./role.mjs";

const { newIdentity, dial, echo, visit, stayConnected } = await import(
  isItls ? "./itls-client.mjs" : "./ws-client.mjs"
);

const DATA = new Uint8Array(64);
const AT_A_TIME = 8;
const held = [];
const returning = {};
const fleet = { size: 0, echoes: 0, timeouts: 0, restart: undefined };
let url;

async function inParallel(count, action) {
  let left = count;
  const worker = async () => {
    while (left-- > 0) await action();
  };
  await Promise.all(Array.from({ length: AT_A_TIME }, worker));
}

/** Does what is not to be timed, and resolves to the action that is. */
async function prepare(action, count, size) {
  if (action === "echo") {
    held[0] ??= await dial(url, await newIdentity());
    const data = new Uint8Array(size).fill(1);
    return () => echo(held[0], data);
  }
  if (action !== "full" && returning[action] === undefined) {
    returning[action] = await newIdentity();
    await visit(url, returning[action], action, DATA);
  }
  const identities = await Promise.all(
    Array.from({ length: count }, () => returning[action] ?? newIdentity()),
  );
  return async (i) => strictEqual(await visit(url, identities[i], action, DATA), action);
}

function noteEcho() {
  if (fleet.restart !== undefined && ++fleet.echoes === fleet.size) {
    const { at, cpu, resolve } = fleet.restart;
    resolve({ ms: performance.now() - at, cpuMs: cpuMs() - cpu, timeouts: fleet.timeouts });
  }
}

answer({
  aim(given) {
    url = given;
  },
  async time(action, count, size) {
    const once = await prepare(action, count, size);
    const before = cpuMs();
    for (let i = 0; i < count; i++) await once(i);
    return cpuMs() - before;
  },
  hold: (count) =>
    inParallel(count, async () => {
      const identity = await newIdentity();
      const connection = await dial(url, identity);
      await connection.confirmed;
      identity.credential?.destroy();
      held.push(connection);
    }),
  gather: (count) =>
    inParallel(count, async () => {
      const [identity, { promise, resolve }] = [await newIdentity(), Promise.withResolvers()];
      fleet.size++;
      stayConnected(url, identity, DATA, {
        onEcho: () => resolve(noteEcho()),
        onTimeout: () => fleet.timeouts++,
      });
      await promise;
    }),
  expectRestart() {
    fleet.restart = { at: performance.now(), cpu: cpuMs(), ...Promise.withResolvers() };
  },
  back: () => fleet.restart.promise,
});
