// Connects twice, and reports on each connection.
import { connect, IndexedDbStore, ItlsCredential } from "/dist/index.js";

async function ask(url, credential, data) {
  const options = { credential, peer: "gateway", store: new IndexedDbStore(), earlyData: { data } };
  const connection = await connect(url, options);
  const reply = await connection.receive();
  await connection.close();
  return { reply: reply.data, peer: connection.peer.name, mode: connection.handshake.mode };
}

self.onmessage = async ({ data: { url, credentialFile } }) => {
  try {
    const credential = await ItlsCredential.import(credentialFile);
    self.postMessage([await ask(url, credential, "first"), await ask(url, credential, "second")]);
  } catch (error) {
    self.postMessage(error.stack);
  }
};
