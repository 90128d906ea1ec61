import cluster from "node:cluster";
import { availableParallelism } from "node:os";
import { type Command, Option } from "commander";
import { address, integerFrom, portNumber, repeated } from "../arguments.js";
import { Journal } from "../daemon/journal.js";
import { serveMetrics } from "../daemon/metrics-port.js";
import { addDaemonOptions } from "../daemon/options.js";
import { announce, runUntilStopped } from "../daemon/run.js";
import { readCredential } from "../key-files.js";
import type { ServeFlags } from "../serve/flags.js";
import { type Surroundings, startGateway } from "../serve/gateway.js";
import { startWorkers } from "../serve/primary.js";
import { keepRenewed } from "../serve/renewal.js";
import { runWorker } from "../serve/worker.js";
import { storeOption } from "../store.js";
import { type Terminal, visible } from "../terminal.js";

const EXAMPLES = `
Every name of a trusted domain that is not revoked is let in. The files of --credential and --trust are read again
when they change.

Examples:
  itls serve --credential keys/gateway.json
  itls serve --credential keys/gateway.json --host 0.0.0.0 --forward 127.0.0.1:5432
  itls serve --credential keys/gateway.json --mqtt 1883 --workers auto --metrics 9464
  itls serve --credential keys/gateway.json --store redis://10.0.0.5 --renew ws://10.0.0.2:4434`;

const NO_REVOCATIONS =
  "warning: this gateway hears of no revocations, so a stolen key gets in until it ends. " +
  "Give it --renew, --store or --revocations.";

async function serve(flags: ServeFlags, terminal: Terminal): Promise<void> {
  const journal = new Journal(terminal);
  if (cluster.isWorker && flags.workers !== undefined) {
    return runWorker(flags, journal);
  }
  await runUntilStopped(async (defer) => {
    const { name, domain } = await readCredential(flags.credential);
    const metrics = flags.metrics && (await serveMetrics(flags.metrics));
    defer(() => metrics?.close());
    if ([flags.renew, flags.store, flags.revocations].every((source) => source === undefined)) {
      journal.say(NO_REVOCATIONS);
    }
    const surroundings: Surroundings = { journal, defer, observe: metrics?.observe };
    if (flags.renew !== undefined) {
      surroundings.followed = await keepRenewed(flags.credential, flags.renew, surroundings);
    }
    const urls = await (flags.workers === undefined
      ? startGateway(flags, surroundings)
      : startWorkers(flags.workers, surroundings));
    announce(terminal, flags, `${visible(name)} of ${visible(domain)}`, { urls, metrics: metrics?.url });
  });
}

export function addServe(program: Command, terminal: Terminal): void {
  const workers = (text: string): number =>
    text === "auto" ? availableParallelism() : integerFrom(1, 1024)(text);
  const command = program
    .command("serve")
    .description("run a gateway that echoes, or forwards to a TCP service or an MQTT broker")
    .requiredOption("--credential <file>", "the gateway's")
    .option(
      "--trust <domain=source>",
      "another domain's parameters, or a file of them; may be repeated",
      repeated,
    )
    .addOption(
      new Option("--forward <[host:]port>", "join each connection to this TCP service").argParser(address),
    )
    .addOption(
      new Option("--mqtt <[host:]port>", "join each to this broker, under its verified name")
        .argParser(address)
        .conflicts(["forward", "alpn"]),
    )
    .option(
      "--mqtt-allow-shared <name@domain>",
      "let this name join shared subscriptions; may be repeated",
      repeated,
    )
    .option("--alpn <protocol>", "offer this protocol; may be repeated", repeated)
    .option("--first-contact", "take early data without a ticket, which is not forward secret")
    .option("--stateless-tickets", "let clients hold the tickets' state")
    .option("--verbose", "log each connection");
  addDaemonOptions(command, 4433)
    .option("--udp-port <number>", "also serve iDTLS", portNumber)
    .option("--webtransport-port <number>", "also serve WebTransport", portNumber)
    .optionsGroup("Fleet:")
    .addOption(storeOption("for what gateways share: tickets, the replay record and revocations"))
    .option("--revocations <log>", "the authority's log, or a copy of it")
    .option(
      "--renew <url>",
      "follow this authority service's revocations, and keep the credential file renewed",
    )
    .addOption(
      new Option("--workers <count>", "serve in this many processes; auto is one for each core")
        .argParser(workers)
        .conflicts(["udpPort", "webtransportPort"]),
    )
    .addHelpText("after", EXAMPLES)
    .action((flags: ServeFlags) => serve(flags, terminal));
}
