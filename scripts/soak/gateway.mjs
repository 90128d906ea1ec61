// The stampede's gateway. It listens when told to, and answers any later message with what it has seen.
import { itls, Tally } from "./part.mjs";

const seen = new Tally();

function observe({ type, error, difficulty, handshake }) {
  seen.add(
    [type, error?.code ?? handshake?.mode ?? (difficulty && `of ${difficulty} bits`)].join(" ").trim(),
  );
}

async function echo(connection) {
  for await (const { data } of connection) await connection.send(data);
}

process.on("disconnect", () => process.exit());
process.once("message", async ({ key, ...options }) => {
  const gateway = await itls.listen(
    { ...options, credential: await itls.ItlsCredential.import(key), observe },
    echo,
  );
  process.on("message", () => process.send({ open: gateway.connections.size, seen: `${seen}` }));
  process.send(gateway.url);
});
process.send("ready");
