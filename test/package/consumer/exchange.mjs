// One real handshake and an echo, with whatever copy of the package it is given.
export async function exchange({ Authority, connect, listen }) {
  const authority = await Authority.create({ domain: "plant.example" });
  const credential = await authority.issue("gateway", { role: "both", validFor: "90d" });
  const gateway = await listen({ credential, port: 0 }, async (connection) => {
    await connection.send((await connection.receive()).data);
  });
  const connection = await connect(gateway.url, { credential, peer: "gateway" });
  await connection.send("21.5 C");
  const { data } = await connection.receive();
  await gateway.close();
  return data;
}
