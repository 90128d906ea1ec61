// The connections of `itls tunnel` to its gateway, with whatever credential it has by then.
import { CredentialKeeper } from "../../client/credential-keeper.js";
import type { Connection } from "../../connection/connection.js";
import type { ItlsError } from "../../errors.js";
import { keysOf } from "../../keys/credential.js";
import { checkNotExpired } from "../../keys/expiry.js";
import { type Credentials, keySetsOf } from "../../keys/keyring.js";
import type { Journal } from "../daemon/journal.js";
import { keepRenewed } from "../daemon/renewal.js";
import type { Defer } from "../daemon/run.js";
import { watchFiles } from "../daemon/watch-files.js";
import { readCredential } from "../key-files.js";
import { connectToService, type PeerFlags, peerOptions } from "../peer.js";
import { throughProxy } from "../proxy.js";
import { protocolOf, type SocketAddress, UNNAMED } from "./service-names.js";

const REFRESH_TIMEOUT_MS = 15_000;

export interface DiallerFlags extends PeerFlags {
  readonly listen: SocketAddress;
  readonly renew?: string;
}

export type Dial = (signal: AbortSignal) => Promise<Connection>;

async function followCredential(
  { credential: path, renew, handshakeTimeout }: DiallerFlags,
  journal: Journal,
  defer: Defer,
): Promise<() => Credentials> {
  if (renew !== undefined) {
    const { target, ...options } = await throughProxy(renew);
    const renewer = await keepRenewed(
      path,
      "client",
      target,
      { ...options, handshakeTimeoutMs: handshakeTimeout, onWarning: journal.onWarning },
      defer,
    );
    return () => renewer;
  }
  const read = async (): Promise<Credentials> => {
    const credential = await readCredential(path);
    keySetsOf(credential, "client");
    checkNotExpired([keysOf(credential)], "client", Date.now());
    return credential;
  };
  let current: Credentials;
  const reload = async (): Promise<void> => {
    current = await read();
  };
  defer(await watchFiles([path], journal, reload));
  await reload();
  return () => current;
}

export async function openDialler(
  url: string,
  flags: DiallerFlags,
  journal: Journal,
  defer: Defer,
): Promise<Dial> {
  const { service, listen } = flags;
  const { target, ...proxy } = await throughProxy(url);
  const peer = await peerOptions(flags);
  const current = await followCredential(flags, journal, defer);
  const alpn = protocolOf(service ?? UNNAMED, listen.transport);
  const kind = `${listen.transport.toUpperCase()} service`;
  const described = alpn && (service === undefined ? `unnamed ${kind}` : `${kind} named ${service}`);
  // A UDP port takes datagrams wherever the carrier has them.
  const datagrams = listen.transport === "udp" && /^(udp|https):/i.test(url);
  // No reset tells of a gateway that has crashed, and a sender cannot redial. A live gateway pings sooner than this.
  const liveness = datagrams
    ? { intervalMs: 30_000, timeoutMs: flags.handshakeTimeout ?? 15_000 }
    : undefined;
  const fixed = { ...peer, ...proxy, alpn, datagrams, liveness, onWarning: journal.onWarning };
  return async (signal) => {
    const credential = current();
    const options = { ...fixed, credential, signal };
    const keeper = new CredentialKeeper({ credential });
    return connectToService(target, options, described).catch(async (error: ItlsError) => {
      // After a rotation, the gateway may refuse the key before the renewer's next check.
      if (!keeper.couldCure(error)) {
        throw error;
      }
      await keeper.refresh(error, REFRESH_TIMEOUT_MS, signal);
      return connectToService(target, options, described);
    });
  };
}
