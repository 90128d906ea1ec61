// What the table's parts share. Each is a program that takes the file of keys and prints its rows as JSON.
import { readFileSync } from "node:fs";

export const keys = JSON.parse(readFileSync(process.argv[2], "utf8"));

export function report(rows) {
  const where = `Node ${process.versions.node.split(".")[0]}`;
  process.stdout.write(JSON.stringify(rows.map((row) => ({ where, ...row }))), () => process.exit());
}
