// @ts-expect-error A page cannot listen.
import type { listen } from "itls";
import { type ClientState, connect, createClient, createGateway, createWebSocketClass, IndexedDbStore, ItlsCredential } from "itls";

export type Listen = typeof listen;

// @ts-expect-error The package's types bring in none of Node's.
process.exit();

const credential = await ItlsCredential.import(await (await fetch("/credential")).text());

const client = createClient("wss://gateway.example", {
  credential,
  peer: "gateway",
  store: new IndexedDbStore(),
  earlyData: { data: "subscribe", idempotent: true },
});
client.on("state", ({ state }) => state satisfies ClientState);
for await (const message of client) {
  document.title = message.text();
  new Blob([message.bytes]);
}

const socket = new WebSocket("wss://gateway.example", "itls.v1");
const connection = await connect(socket, { credential, peer: "gateway", alpn: "echo" });
await new Blob(["21.5 C"]).stream().pipeTo(connection.writable);
await new Response(connection.readable).text();

createGateway({ credential }, () => {}).accept(new TransformStream<Uint8Array, Uint8Array>());

createWebSocketClass({ credential, peer: "gateway" }) satisfies typeof WebSocket;
