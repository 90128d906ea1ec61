// Sends one reading and exits, as a device does that sleeps between readings.
// Usage: node sensor.js CREDENTIAL_FILE URL READING
import { readFile } from "node:fs/promises";
import { connect, ItlsCredential } from "itls";
import { FileStore } from "itls/node";

const [credentialFile, url, reading] = process.argv.slice(2);
if (reading === undefined) {
  console.error("Usage: node sensor.js CREDENTIAL_FILE URL READING");
  process.exit(2);
}

try {
  const connection = await connect(url, {
    credential: await ItlsCredential.import(await readFile(credentialFile)),
    peer: "gateway",
    // The ticket that one run leaves here puts the next run's reading in the first flight.
    store: new FileStore(`${credentialFile}.tickets`),
    earlyData: { data: reading, request: true },
  });
  const reply = await connection.earlyAnswer;
  // This resolves once the gateway has acknowledged the reading, and the next ticket is saved.
  await connection.close();
  console.log(`The gateway said ${reply.text()} (mode ${connection.handshake.mode})`);
} catch (error) {
  console.error(`${error.code}: ${error.message}`);
  process.exitCode = 1;
}
