// Stands in for a login. A real site issues a credential only to a user who has logged in, in that user's
// name, and over HTTPS, because the file holds private keys. This one gives every browser a made-up name.
import { createHash, randomUUID } from "node:crypto";

export async function issueCredential(authority, cookies = "") {
  // A ticket is good for one name only, so the name must outlast a reload.
  const session = /(?:^|; )itls-demo=([\w-]+)/.exec(cookies)?.[1] ?? randomUUID();
  const name = `dashboard-${createHash("sha256").update(session).digest("hex").slice(0, 8)}`;

  const credential = await authority.issue(name, { validFor: "1h" });
  const file = credential.export();
  credential.destroy();
  return { file, cookie: `itls-demo=${session}; HttpOnly; SameSite=Strict; Path=/credential` };
}
