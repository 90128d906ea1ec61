// Connects twice to the gateway that the page's URL names, and so tells it how that went.
export async function visit({ connect, ItlsCredential }, where, search) {
  const query = new URLSearchParams(search);
  const credential = await ItlsCredential.import(query.get("credential"));
  for (const round of [1, 2]) {
    const earlyData = { data: `${where} ${round}` };
    const connection = await connect(query.get("gateway"), { credential, peer: "gateway", earlyData });
    await connection.receive();
    await connection.close();
  }
}
