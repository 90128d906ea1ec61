// A gateway and its tunnels, as processes on loopback.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { openShell } from "../fleet/shell.js";
import { authority, gatewayKey, sensorKey, serve } from "../support/fixtures.js";

export const adminKey = await authority.issue("admin-ann");
export const portOf = (url) => Number(new URL(url).port);

export function openPlant() {
  const shell = openShell();
  const write = (name, text) => writeFileSync(join(shell.folder, name), text, { mode: 0o600 });
  write("gateway.json", gatewayKey.export());
  write("sensor.json", sensorKey.export());
  write("admin.json", adminKey.export());
  return {
    ...shell,
    write,
    serve: (flags = "") => shell.start(`itls serve --credential gateway.json --port 0 --json ${flags}`),
    async tunnel(url, flags = "", key = "sensor") {
      const listen = flags.includes("--listen") ? "" : "--listen 0";
      const started = await shell.start(
        `itls tunnel ${url} --credential ${key}.json --peer gateway --json ${listen} ${flags}`,
      );
      return Object.assign(started, { port: portOf(started.urls[0]) });
    },
  };
}

/** Resolves to the port of a TCP service that keeps its half of each socket open. */
export const startBackend = (onSocket) => serve(createServer({ allowHalfOpen: true }, onSocket));

export function call(port) {
  const socket = connect({ port, host: "127.0.0.1", allowHalfOpen: true }).on("error", () => {});
  onTestFinished(() => socket.destroy());
  return socket;
}

/** Sends these bytes and ends. Resolves to all of the answer, or to the code of the socket's error. */
export const exchange = (port, bytes) =>
  buffer(call(port).end(bytes)).then(
    (answer) => answer.toString("latin1"),
    ({ code }) => code,
  );

export const firstChunk = async (socket) => String((await once(socket, "data"))[0]);
