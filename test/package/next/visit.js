import { connect, ItlsCredential } from "itls";

export async function visit() {
  const credential = await ItlsCredential.import(process.env.DEVICE_KEY);
  const connection = await connect(process.env.GATEWAY, { credential, peer: "gateway" });
  // Long enough for `ws` to mask it with `bufferutil`, if it thinks that it has that.
  await connection.send("x".repeat(100));
  const greeting = (await connection.receive()).text();
  await connection.receive();
  await connection.close();
  return greeting;
}
