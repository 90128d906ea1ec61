import { FleetLog } from "../../fleet/log.js";
import type { ReloadOptions } from "../../gateway/identity.js";
import type { Observe } from "../../gateway/observation.js";
import type { RevocationSource } from "../../keys/revocation-source.js";
import { listen } from "../../node.js";
import type { Store } from "../../options/store.js";
import type { Journal } from "../daemon/journal.js";
import { portOptions } from "../daemon/options.js";
import type { Defer } from "../daemon/run.js";
import { watchFiles } from "../daemon/watch-files.js";
import { readCredential, readTrust, trustFileOf } from "../key-files.js";
import { openStore } from "../store.js";
import { visible } from "../terminal.js";
import type { ServeFlags } from "./flags.js";
import { type Route, Router } from "./router.js";
import { servicesOf } from "./services.js";

// Gateways on one Redis are on several machines. Those of one primary have one clock.
const CLOCK_ERROR_SECONDS = 5;
// For the closes themselves, when streams have used up --shutdown-timeout.
const LEAST_CLOSE_MS = 2000;

export interface Surroundings {
  readonly journal: Journal;
  readonly observe: Observe | undefined;
  /** For when there is no --store. */
  readonly store?: Store;
  /** With --renew, the service's revocations. */
  followed?: RevocationSource | undefined;
  readonly defer: Defer;
}

async function readKeys({ credential, trust = [] }: ServeFlags): Promise<ReloadOptions> {
  return { credential: await readCredential(credential), trust: await readTrust(trust) };
}

/** One process's gateway, which follows its files. Resolves to its URLs. */
export async function startGateway(
  flags: ServeFlags,
  { journal, observe, store, followed, defer }: Surroundings,
): Promise<string[]> {
  const redis = flags.store === undefined ? undefined : await openStore(flags.store);
  defer(() => redis?.close());
  const log = flags.revocations === undefined ? undefined : new FleetLog(flags.revocations);
  // A mistyped path is found now.
  await log?.readRevocations(undefined);
  const { domain } = await readCredential(flags.credential);
  const router = await Router.open(servicesOf(flags, domain), flags.mqttAllowShared, journal);
  const files = [flags.credential, ...(flags.trust ?? []).flatMap((value) => trustFileOf(value) ?? [])];
  const portOf = (port: number | undefined) => (port === undefined ? undefined : { port });
  // The watch starts before the first reading, so that no change falls between them.
  const stopWatching = await watchFiles(files, journal, async () =>
    (await listening).reload(await readKeys(flags)),
  );
  defer(stopWatching);
  const listening = readKeys(flags).then((keys) =>
    listen<Route>(
      {
        ...keys,
        ...portOptions(flags),
        handshakeTimeoutMs: flags.handshakeTimeout,
        udp: portOf(flags.udpPort),
        webTransport: portOf(flags.webtransportPort),
        alpn: router.protocols.length > 0 ? router.protocols : undefined,
        authorize: (peer, info) => router.admit(peer, info),
        isReady: () => !router.isDraining,
        store: redis ?? store,
        revocations: [log, followed].filter((source) => source !== undefined),
        firstContact: flags.firstContact && { clockErrorSeconds: redis ? CLOCK_ERROR_SECONDS : 0 },
        postQuantum: flags.postQuantum,
        tickets: { stateless: flags.statelessTickets },
        observe,
        onError: journal.onError,
        onWarning: journal.onWarning,
      },
      (connection) => {
        if (flags.verbose) {
          const { peer, remoteAddress, handshake, alpn } = connection;
          const service = alpn === undefined ? "" : `, to ${alpn}`;
          journal.say(
            `${visible(`${peer.name}`)} of ${visible(`${peer.domain}`)} at ${remoteAddress}: ${handshake.mode}${service}`,
          );
        }
        return connection.context(connection);
      },
    ),
  );
  const gateway = await listening;
  defer(async () => {
    const limitMs = flags.shutdownTimeout * 1000;
    const startedAt = performance.now();
    await router.drain(limitMs);
    const leftMs = Math.floor(limitMs - (performance.now() - startedAt));
    await gateway.close({ timeoutMs: Math.max(LEAST_CLOSE_MS, leftMs) });
  });
  return gateway.urls;
}
