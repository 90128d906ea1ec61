// Makes an authority, and credentials for a gateway and a sensor.
// Usage: node setup.js FOLDER
import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Authority } from "itls";

const [folder] = process.argv.slice(2);
if (folder === undefined) {
  console.error("Usage: node setup.js FOLDER");
  process.exit(2);
}

const authority = await Authority.create({ domain: "plant.example" });
const files = [
  // Whoever reads this one can be anyone in the domain. Keep it off the gateway and the sensors.
  [join(folder, "authority.json"), authority],
  [join(folder, "gateway.json"), await authority.issue("gateway", { role: "server" })],
  [join(folder, "sensor-17.json"), await authority.issue("sensor-17")],
];

const taken = files.find(([path]) => existsSync(path));
if (taken !== undefined) {
  console.error(`${taken[0]} exists already, so nothing was written.`);
  process.exit(1);
}

await mkdir(folder, { recursive: true, mode: 0o700 });
for (const [path, keys] of files) {
  await writeFile(path, keys.export(), { mode: 0o600, flag: "wx" });
  console.log(`Wrote ${path}`);
}
