// What client.mjs does, with itls and its default options.
import { strictEqual } from "node:assert";
import { Authority, connect, createClient, ItlsCredential } from "../../../dist/node.js";
import { keys } from "./role.mjs";

const authority = await Authority.import(keys.authority);
let names = 0;

/** For a name that no gateway has seen. Its key is checked here, as it would be when a program imports it. */
export async function newIdentity() {
  const issued = await authority.issue(`sensor-${process.pid}-${names++}`, { validFor: "1h" });
  const credential = await ItlsCredential.import(issued.export());
  issued.destroy();
  // One epoch is enough, and it may be near its end.
  return { credential, peer: "gateway", onWarning() {} };
}

export const dial = connect;

export async function echo(connection, data) {
  connection.send(data);
  strictEqual((await connection.receive()).bytes.length, data.length);
}

const OPTIONS = {
  full: () => ({}),
  ticket: (data) => ({ earlyData: { data } }),
  resumed: () => ({ resumption: true }),
};

/** Resolves to the kind of handshake that it had. */
export async function visit(url, identity, kind, data) {
  const connection = await connect(url, { ...identity, ...OPTIONS[kind](data) });
  if (kind === "ticket") strictEqual((await connection.receive()).bytes.length, data.length);
  else await echo(connection, data);
  await connection.close();
  return connection.handshake.mode;
}

export function stayConnected(url, identity, data, { onEcho, onTimeout }) {
  const client = createClient(url, identity);
  client.on("state", ({ state, error }) => {
    if (state === "connected") echo(client, data).then(onEcho);
    if (error?.code === "timeout") onTimeout();
  });
}
