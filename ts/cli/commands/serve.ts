import cluster from "node:cluster";
import { availableParallelism } from "node:os";
import { type Command, Option } from "commander";
import { FileStore } from "../../stores/file.js";
import { address, integerFrom, portNumber, repeated } from "../arguments.js";
import { Journal } from "../daemon/journal.js";
import { serveMetrics } from "../daemon/metrics-port.js";
import { addDaemonOptions } from "../daemon/options.js";
import { keepRenewed } from "../daemon/renewal.js";
import { announce, runUntilStopped } from "../daemon/run.js";
import { readCredential } from "../key-files.js";
import type { ServeFlags } from "../serve/flags.js";
import { type Surroundings, startGateway } from "../serve/gateway.js";
import { startWorkers } from "../serve/primary.js";
import { EVERY_SERVICE, forward, servicesOf } from "../serve/services.js";
import { runWorker } from "../serve/worker.js";
import { storeOption } from "../store.js";
import { type Terminal, visible } from "../terminal.js";

const EXAMPLES = `
Without --allow, every name of a trusted domain that is not revoked is let in. A service that has an --allow of its
own ignores those that name no service. The files of --credential and --trust are read again when they change.

Examples:
  itls serve --credential keys/gateway.json
  itls serve --credential keys/gateway.json --host 0.0.0.0 --forward 127.0.0.1:5432
  itls serve --credential keys/gateway.json --forward web=80 --forward ssh=22 --allow 'ssh=admin-*'
  itls serve --credential keys/gateway.json --forward coap=udp://5683 --udp-port 4433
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
  await runUntilStopped(flags, journal, async (defer) => {
    const { name, domain } = await readCredential(flags.credential);
    servicesOf(flags, domain); // so that a mistake is found before anything starts
    const metrics = flags.metrics && (await serveMetrics(flags.metrics));
    defer(() => metrics?.close());
    if ([flags.renew, flags.store, flags.revocations].every((source) => source === undefined)) {
      journal.say(NO_REVOCATIONS);
    }
    const surroundings: Surroundings = { journal, defer, observe: metrics?.observe };
    if (flags.renew !== undefined) {
      // Each gateway takes the renewed credential from its file.
      const options = {
        store: new FileStore(`${flags.credential}.revocations`),
        handshakeTimeoutMs: flags.handshakeTimeout,
        onWarning: journal.onWarning,
      };
      const renewer = await keepRenewed(flags.credential, "server", flags.renew, options, defer);
      surroundings.followed = renewer.revocations;
    }
    const urls = await (flags.workers === undefined
      ? startGateway(flags, surroundings)
      : startWorkers(flags.workers, flags, surroundings));
    announce(terminal, flags, `${visible(name)} of ${visible(domain)}`, { urls, metrics: metrics?.url });
  });
}

export function addServe(program: Command, terminal: Terminal): void {
  const workers = (text: string): number =>
    text === "auto" ? availableParallelism() : integerFrom(1, 1024)(text);
  const command = program
    .command("serve")
    .description("run a gateway that echoes, or forwards to TCP and UDP services or an MQTT broker")
    .requiredOption("--credential <file>", "the gateway's")
    .option(
      "--trust <domain=source>",
      "another domain's parameters, or a file of them; may be repeated",
      repeated,
    )
    .option(
      "--forward <[service=][udp://][host:]port>",
      "join connections to this service; may be repeated, with a name for each",
      forward,
    )
    .addOption(
      new Option("--mqtt <[host:]port>", "join each to this broker, under its verified name")
        .argParser(address)
        .conflicts("alpn"),
    )
    .option(
      "--allow <[service=]name[@domain]>",
      "let only these in, with * for any text; may be repeated",
      repeated,
    )
    .addOption(
      new Option(
        "--proxy-protocol [service]",
        "tell every service, or this one, who has called, by PROXY protocol v2; may be repeated",
      )
        .preset(EVERY_SERVICE)
        .argParser(repeated),
    )
    .option(
      "--mqtt-allow-shared <name@domain>",
      "let this name join shared subscriptions; may be repeated",
      repeated,
    )
    .option("--alpn <protocol>", "offer this protocol; may be repeated", repeated)
    .option("--first-contact", "take early data without a ticket, which is not forward secret")
    .addOption(
      new Option("--post-quantum <policy>", "refuse clients without post-quantum secrecy")
        .choices(["require"])
        .conflicts("firstContact"),
    )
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
