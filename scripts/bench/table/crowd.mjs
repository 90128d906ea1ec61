// Opens connections and holds them.
import { dialItls, dialWebSocket, newCredential } from "./clients.mjs";
import { answer } from "./part.mjs";

const held = [];

answer({
  async itls(url, count) {
    for (let i = 0; i < count; i++) {
      const credential = await newCredential();
      const connection = await dialItls(url, { credential });
      await connection.confirmed;
      credential.destroy();
      held.push(connection);
    }
  },
  async plain(url, count) {
    for (let i = 0; i < count; i++) held.push(await dialWebSocket(url));
  },
});
