// Sends one message through the relay. Nothing here knows of the relay: it is only an address.
// Usage: node client.js CREDENTIAL_FILE RELAY_URL MESSAGE
import { readFile } from "node:fs/promises";
import { connect, ItlsCredential } from "itls";

const [credentialFile, relayUrl, text] = process.argv.slice(2);
if (text === undefined) {
  console.error("Usage: node client.js CREDENTIAL_FILE RELAY_URL MESSAGE");
  process.exit(2);
}

try {
  const credential = await ItlsCredential.import(await readFile(credentialFile));
  // Anyone can dial the relay as a gateway. Only the holder of this name's key gets past the handshake.
  const connection = await connect(relayUrl, { credential, peer: "gateway" });
  await connection.send(text);
  const reply = await connection.receive();
  console.log(`${connection.peer.name} answered ${JSON.stringify(reply.text())}`);
  await connection.close();
} catch (error) {
  console.error(`${error.code}: ${error.message}`);
  process.exitCode = 1;
}
