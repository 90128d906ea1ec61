// Prints each reading, and answers it.
// Usage: node gateway.js CREDENTIAL_FILE [PORT]
import { readFile } from "node:fs/promises";
import { ItlsCredential } from "itls";
import { listen } from "itls/node";

const [credentialFile, port = "4433"] = process.argv.slice(2);
if (credentialFile === undefined) {
  console.error("Usage: node gateway.js CREDENTIAL_FILE [PORT]");
  process.exit(2);
}

const gateway = await listen(
  {
    credential: await ItlsCredential.import(await readFile(credentialFile)),
    tcp: { port: Number(port) },
    authorize: ({ name, domain }) => domain === "plant.example" && name.startsWith("sensor-"),
  },
  async (connection) => {
    for await (const message of connection) {
      const how = message.early ? "as early data" : "after the handshake";
      console.log(`${connection.peer.name} sent ${JSON.stringify(message.text())} ${how}`);
      await message.reply("ok");
    }
  },
);

process.once("SIGINT", () => gateway.close());
console.log(`Listening at ${gateway.url}`);
