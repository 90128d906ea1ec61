import { once } from "node:events";
import { type Command, Option } from "commander";
import type { Connection } from "../../connection/connection.js";
import { FileStore } from "../../node.js";
import { SCHEMES, type Scheme, SUITES, type Suite } from "../../options/algorithms.js";
import { repeated } from "../arguments.js";
import { readCredential } from "../key-files.js";
import { addPeerOptions, connectToService, explainRefusal, type PeerFlags, peerOptions } from "../peer.js";
import { throughProxy } from "../proxy.js";
import { labelled, type Terminal, visible } from "../terminal.js";

interface Flags extends PeerFlags {
  readonly alpn?: string[];
  readonly scheme?: Scheme;
  readonly suite?: Suite;
  readonly earlyData?: string;
  readonly idempotent?: boolean;
  readonly firstContact?: boolean;
  readonly clock?: "trusted" | "untrusted";
  readonly tickets?: string;
  readonly quiet?: boolean;
  readonly json?: boolean;
}

const EXAMPLES = `
Standard input goes to the gateway, and what it sends goes to standard output. The summary goes to standard error.
At the end of the input it closes its side, and waits for the gateway to close. On udp:// the input goes in
datagrams, which may be lost or overtaken.

Examples:
  echo hello | itls connect ws://127.0.0.1:4433 --credential keys/sensor-17.json --peer gateway
  ssh -o ProxyCommand='itls connect ws://plant:4433 --credential ann.json --peer gateway --service ssh --quiet' plant
  itls connect ws://127.0.0.1:4433 --credential keys/sensor-17.json --peer gateway \\
    --tickets .itls --early-data "21.5 C" --idempotent < /dev/null         0-RTT from the second time on`;

async function optionsOf(flags: Flags): Promise<Parameters<typeof connectToService>[1]> {
  const { scheme, suite, earlyData, idempotent, firstContact, clock, tickets } = flags;
  return {
    credential: await readCredential(flags.credential),
    ...(await peerOptions(flags)),
    suites: suite && [suite],
    earlyData: earlyData === undefined ? undefined : { data: earlyData, idempotent },
    store: tickets === undefined ? undefined : new FileStore(tickets),
    alpn: flags.service ?? flags.alpn,
    ...{ scheme, firstContact, clock },
  };
}

function summary({ peer, handshake, alpn }: Connection, milliseconds: number, json = false): string {
  const { mode, scheme, suite, earlyData, earlyDataReason } = handshake;
  return json
    ? JSON.stringify({ peer, ...handshake, alpn, milliseconds })
    : labelled({
        Peer: `${visible(`${peer.name}`)} of ${visible(`${peer.domain}`)}`,
        Handshake: `${mode}, ${scheme}, ${suite}, ${handshake.postQuantum ? "post-quantum, " : ""}in ${milliseconds} ms`,
        "Early data": earlyDataReason === undefined ? earlyData : `${earlyData} (${earlyDataReason})`,
        Protocol: alpn,
      });
}

async function sendDatagrams(connection: Connection, { stdin }: Terminal): Promise<void> {
  for await (const chunk of stdin as AsyncIterable<Buffer>) {
    const size = connection.maxMessageSize;
    for (let at = 0; at < chunk.length; at += size) {
      await connection.send(chunk.subarray(at, at + size));
    }
  }
  await connection.close();
}

async function sendStream(connection: Connection, { stdin }: Terminal): Promise<void> {
  const writer = connection.writable.getWriter();
  for await (const chunk of stdin) {
    await writer.write(chunk);
  }
  await writer.close();
}

async function converse(connection: Connection, terminal: Terminal): Promise<void> {
  let inputFailure: unknown;
  let isOver = false;
  const sendInput = connection.reliable ? sendStream : sendDatagrams;
  sendInput(connection, terminal).catch((error) => {
    if (!isOver && connection.canSend) {
      inputFailure = error;
      connection.abort();
    }
  });
  try {
    for await (const { bytes } of connection) {
      if (!terminal.stdout.write(bytes)) {
        await once(terminal.stdout, "drain");
      }
    }
    await connection.close();
  } catch (error) {
    throw inputFailure ?? error;
  } finally {
    isOver = true;
    terminal.stdin.destroy();
  }
}

export function addConnect(program: Command, terminal: Terminal): void {
  addPeerOptions(program.command("connect"))
    .description("talk to a gateway, as netcat does")
    .addOption(
      new Option("--alpn <protocol>", "offer this protocol; may be repeated")
        .argParser(repeated)
        .conflicts("service"),
    )
    .option("--quiet", "print no summary")
    .addOption(new Option("--scheme <name>", "the key agreement").choices(SCHEMES))
    .addOption(new Option("--suite <name>", "the only cipher suite to offer").choices(SUITES))
    .addOption(
      new Option("--clock <kind>", "untrusted, on a device that keeps no time").choices([
        "trusted",
        "untrusted",
      ]),
    )
    .option("--json", "print the summary as JSON")
    .optionsGroup("Reconnecting:")
    .option("--tickets <folder>", "keep tickets and the newest epoch here")
    .option("--early-data <text>", "the first message, sent in the first flight if it can be")
    .option("--idempotent", "send it again if it is declined")
    .option("--first-contact", "send it early without a ticket, which is not forward secret")
    .addHelpText("after", EXAMPLES)
    .action(async (url: string, flags: Flags) => {
      const { target, webSocket } = await throughProxy(url);
      const options = { ...(await optionsOf(flags)), webSocket };
      const startedAt = performance.now();
      const connection = await connectToService(
        target,
        options,
        flags.service && `TCP service named ${flags.service}`,
      );
      if (!flags.quiet) {
        terminal.stderr.write(
          `${summary(connection, Math.round(performance.now() - startedAt), flags.json)}\n`,
        );
      }
      await converse(connection, terminal).catch((error) => Promise.reject(explainRefusal(error)));
    });
}
