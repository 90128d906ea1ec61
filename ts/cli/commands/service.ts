import type { Command } from "commander";
import { readAuthorityFile } from "../../fleet/authority-file.js";
import { AuthorityService } from "../../fleet/service.js";
import { duration } from "../arguments.js";
import { Journal } from "../daemon/journal.js";
import { serveMetrics } from "../daemon/metrics-port.js";
import { addDaemonOptions, type DaemonFlags, portOptions } from "../daemon/options.js";
import { announce, runUntilStopped } from "../daemon/run.js";
import { watchFiles } from "../daemon/watch-files.js";
import { type AuthorityFlags, addAuthorityOptions, openAuthority, openLedger } from "../open-authority.js";
import { openStore, storeOption } from "../store.js";
import { type Terminal, visible } from "../terminal.js";

interface Flags extends AuthorityFlags, DaemonFlags {
  readonly grace?: number;
  readonly store?: string;
}

const EXAMPLES = `
It follows the log and the authority file, so token, revoke and rotate take effect while it runs.

Examples:
  itls service --authority authority.json
  itls service --authority authority.json --passphrase-file /run/secrets/itls --host 0.0.0.0 --grace 90d
  itls service --authority authority.json --store redis://10.0.0.5`;

async function run(flags: Flags, terminal: Terminal): Promise<void> {
  // Before signals are caught, so that Ctrl-C ends a prompt.
  const { authority, passphrase } = await openAuthority(flags, terminal);
  const { log } = await openLedger(flags, terminal, authority);
  const journal = new Journal(terminal);
  await runUntilStopped(flags, journal, async (defer) => {
    const store = flags.store === undefined ? undefined : await openStore(flags.store);
    defer(() => store?.close());
    const metrics = flags.metrics && (await serveMetrics(flags.metrics));
    defer(() => metrics?.close());
    const reload = async (): Promise<void> => {
      const next = await readAuthorityFile(flags.authority, { passphrase: passphrase ?? undefined });
      await (await starting).reload(next);
    };
    defer(await watchFiles([flags.authority], journal, reload));
    const starting = AuthorityService.start({
      ...portOptions(flags),
      handshakeTimeoutMs: flags.handshakeTimeout,
      authority,
      log,
      grace: flags.grace,
      store,
      observe: metrics?.observe,
      onError: journal.onError,
      onWarning: journal.onWarning,
    });
    const service = await starting;
    defer(() => service.close({ timeoutMs: Math.max(1, flags.shutdownTimeout * 1000) }));
    announce(terminal, flags, `The authority of ${visible(authority.domain)}`, {
      urls: service.urls,
      metrics: metrics?.url,
    });
  });
}

export function addService(program: Command, terminal: Terminal): void {
  const command = addAuthorityOptions(program.command("service"))
    .description("run the authority service, which enrols and renews")
    .option(
      "--grace <time>",
      "how long after its end a credential can be renewed (default: 1y)",
      duration({ orNone: true }),
    )
    .addOption(storeOption("the gateways' store, to copy revocations to and from"));
  addDaemonOptions(command, 4434)
    .addHelpText("after", EXAMPLES)
    .action((flags: Flags) => run(flags, terminal));
}
