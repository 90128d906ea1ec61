import type { Command } from "commander";
import ipaddr from "ipaddr.js";
import { urlsOf } from "../../client/target.js";
import { invalidArgument } from "../../errors.js";
import { Journal } from "../daemon/journal.js";
import { addLifetimeOptions, type LifetimeFlags } from "../daemon/options.js";
import { announce, runUntilStopped } from "../daemon/run.js";
import { addPeerOptions } from "../peer.js";
import { type Terminal, visible } from "../terminal.js";
import { type DiallerFlags, openDialler } from "../tunnel/dialler.js";
import { socketAddress } from "../tunnel/service-names.js";
import { listenForStreams } from "../tunnel/tcp-listener.js";
import { listenForDatagrams } from "../tunnel/udp-listener.js";

type Flags = DiallerFlags & LifetimeFlags;

const EXAMPLES = `
Whoever reaches the local port speaks in the credential's name. The credential file is read again when it changes.

Examples:
  itls tunnel ws://plant:4433 --credential ann.json --peer gateway --listen 8080
  itls tunnel ws://plant:4433 --credential ann.json --peer gateway --service ssh --listen 2222 --renew ws://plant:4434
  itls tunnel udp://plant:4433 --credential ann.json --peer gateway --service coap --listen udp://5683`;

// No connection is made until somebody calls, so a mistake would otherwise show only then.
function checkUrls(url: string, { listen, renew }: Flags): void {
  const [gateway, service] = urlsOf([url, ...(renew === undefined ? [] : [renew])]) as [URL, URL?];
  for (const { protocol, href, port } of service === undefined ? [gateway] : [gateway, service]) {
    if (!/^(wss?|https):$/.test(protocol) && !(/^(tcp|udp):$/.test(protocol) && port !== "")) {
      throw invalidArgument(
        `${visible(href)} is not a gateway's URL. Write ws://, wss://, https://, tcp:// or udp://, then HOST:PORT.`,
      );
    }
  }
  if (gateway.protocol === "udp:" && listen.transport === "tcp") {
    throw invalidArgument(
      "A udp:// gateway loses and reorders data, so it cannot carry TCP. Give its ws:// URL, or --listen udp://PORT.",
    );
  }
}

function isLoopback(host: string): boolean {
  return ipaddr.isValid(host) ? ipaddr.process(host).range() === "loopback" : host === "localhost";
}

async function tunnel(url: string, flags: Flags, terminal: Terminal): Promise<void> {
  const { listen, peer, service, shutdownTimeout } = flags;
  const journal = new Journal(terminal);
  checkUrls(url, flags);
  await runUntilStopped(flags, journal, async (defer) => {
    const dial = await openDialler(url, flags, journal, defer);
    const port = await (listen.transport === "udp" ? listenForDatagrams : listenForStreams)(
      listen,
      dial,
      journal,
    );
    defer(() => port.close(shutdownTimeout * 1000));
    if (!isLoopback(listen.host)) {
      journal.say("warning: whoever reaches this port from the network speaks in the credential's name.");
    }
    const what = `The tunnel to ${service === undefined ? "" : `${service} at `}${visible(peer)}`;
    announce(terminal, flags, what, { urls: [port.url] });
  });
}

export function addTunnel(program: Command, terminal: Terminal): void {
  const command = addPeerOptions(program.command("tunnel"))
    .description("join a local port to a gateway's service")
    .requiredOption(
      "--listen <[udp://][host:]port>",
      "on 127.0.0.1 by default; 0 picks a free port",
      socketAddress,
    )
    .option("--renew <url>", "keep the credential file renewed, by this authority service");
  addLifetimeOptions(command)
    .addHelpText("after", EXAMPLES)
    .action((url: string, flags: Flags) => tunnel(url, flags, terminal));
}
