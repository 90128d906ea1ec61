// Sends one reading until the bridge says that the broker has it, and exits.
// Usage: node sensor.js CREDENTIAL_FILE URL READING
import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";
import { connect, ItlsCredential } from "itls";
import { FileStore } from "itls/node";

const TRIES = 4;
const PATIENCE_MS = 5000;

const [credentialFile, url, reading] = process.argv.slice(2);
if (reading === undefined) {
  console.error("Usage: node sensor.js CREDENTIAL_FILE URL READING");
  process.exit(2);
}

// Every try carries the same id, which is what makes the message safe to repeat.
const id = randomUUID();
const options = {
  credential: await ItlsCredential.import(await readFile(credentialFile)),
  peer: "gateway",
  store: new FileStore(`${credentialFile}.tickets`),
  earlyData: { data: JSON.stringify({ id, reading }), idempotent: true },
};

async function deliver() {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const connection = await connect(url, { ...options, signal });
  try {
    await connection.receive({ signal });
  } catch (error) {
    connection.abort();
    throw error;
  }
  // This saves the next ticket. The reading is delivered either way.
  await connection.close().catch(() => {});
  return connection.handshake.mode;
}

for (let tries = 1; ; tries++) {
  try {
    console.log(`The broker has the reading (mode ${await deliver()})`);
    break;
  } catch (error) {
    console.error(`${error.code}: ${error.message}`);
    if (tries === TRIES || !(error.retryable || error.code === "aborted")) process.exit(1);
    await setTimeout(250 * 2 ** tries * (0.5 + Math.random() / 2));
  }
}
