// What `itls serve --renew` does beside serving.
import { keysOf } from "../../keys/credential.js";
import { isExpiring } from "../../keys/expiry.js";
import type { RevocationSource } from "../../keys/revocation-source.js";
import { createRenewer, FileStore } from "../../node.js";
import { ignore } from "../../util/async.js";
import { watchFiles } from "../daemon/watch-files.js";
import { credentialSaver, readCredential } from "../key-files.js";
import type { Surroundings } from "./gateway.js";

/**
 * Renews whatever credential is in the file, and writes it there, from where each gateway takes it. Resolves to the
 * service's revocations, which are kept in a folder beside the file.
 */
export async function keepRenewed(
  path: string,
  service: string,
  { journal, defer }: Surroundings,
): Promise<RevocationSource> {
  const renewer = createRenewer(service, {
    credential: await readCredential(path),
    save: credentialSaver(path),
    store: new FileStore(`${path}.revocations`),
    onWarning: journal.onWarning,
  });
  defer(() => renewer.close());
  if (isExpiring([keysOf(renewer.credential)], "server", Date.now())) {
    await renewer.refresh().catch(ignore);
  }
  defer(await watchFiles([path], undefined, async () => renewer.replace(await readCredential(path))));
  return renewer.revocations;
}
