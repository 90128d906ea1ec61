import { readFileSync } from "node:fs";

/** The module in the dashboard guide. */
export const [, HOOK] = /```jsx\n(.*?)```/s.exec(
  readFileSync(new URL("../../docs/dashboard.md", import.meta.url), "utf8"),
);

/** For `Reading`: greets, and then counts its refreshes. */
export async function serveReadings(connection) {
  let count = 0;
  await connection.send(`21.5 C for ${connection.peer.name}`);
  for await (const { data } of connection) await connection.send(`${data} ${++count}`);
}
