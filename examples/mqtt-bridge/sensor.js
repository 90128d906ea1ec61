// Sends one reading, and any that earlier runs could not, and exits when the broker has them.
// Usage: node sensor.js CREDENTIAL_FILE URL READING
import { readFile } from "node:fs/promises";
import { createClient, ItlsCredential } from "itls";
import { FileStore } from "itls/node";

const [credentialFile, url, reading] = process.argv.slice(2);
if (reading === undefined) {
  console.error("Usage: node sensor.js CREDENTIAL_FILE URL READING");
  process.exit(2);
}

try {
  const client = createClient(url, {
    credential: await ItlsCredential.import(await readFile(credentialFile)),
    peer: "gateway",
    // A reading stays here until it is acknowledged, through this process's exit.
    outbox: new FileStore(`${credentialFile}.outbox`),
    closeTimeoutMs: 5000,
  });
  await client.send(reading);
  await client.close();
  console.log("The broker has the reading.");
} catch (error) {
  console.error(`${error.code}: ${error.message}`);
  process.exitCode = 1;
}
