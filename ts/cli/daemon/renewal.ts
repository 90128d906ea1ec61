// What --renew does beside a command's own work.
import type { ClientTarget } from "../../client/connect.js";
import type { Role } from "../../engine/abi.js";
import { keysOf } from "../../keys/credential.js";
import { isExpiring } from "../../keys/expiry.js";
import type { Renewer, RenewerOptions } from "../../lifecycle/renewer.js";
import { createRenewer } from "../../node.js";
import { ignore } from "../../util/async.js";
import { credentialSaver, readCredential } from "../key-files.js";
import type { Defer } from "./run.js";
import { watchFiles } from "./watch-files.js";

/** Renews whatever credential is in the file, and writes it there. One near its end is renewed before this resolves. */
export async function keepRenewed(
  path: string,
  role: Role,
  service: ClientTarget,
  options: Omit<RenewerOptions, "credential" | "save">,
  defer: Defer,
): Promise<Renewer> {
  const credential = await readCredential(path);
  const renewer = createRenewer(service, { ...options, credential, save: credentialSaver(path) });
  defer(() => renewer.close());
  if (isExpiring([keysOf(credential)], role, Date.now())) {
    await renewer.refresh().catch(ignore);
  }
  defer(await watchFiles([path], undefined, async () => renewer.replace(await readCredential(path))));
  return renewer;
}
