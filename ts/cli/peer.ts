// How `itls connect` and `itls tunnel` name a gateway and one of its services.
import { type Command, Option } from "commander";
import type { Connection } from "../connection/connection.js";
import { ItlsError } from "../errors.js";
import { type ClientTarget, type ConnectOptions, connect } from "../node.js";
import { readAuthorities } from "./key-files.js";
import { handshakeTimeoutOption, type TimeoutFlags } from "./slow-links.js";
import { serviceName } from "./tunnel/service-names.js";

export interface PeerFlags extends TimeoutFlags {
  readonly credential: string;
  readonly peer: string;
  readonly peerAuthority?: string;
  readonly service?: string;
  readonly hideName: boolean;
  readonly resumption?: boolean;
  readonly postQuantum?: ConnectOptions["postQuantum"];
}

/** A TLS alert has no text, so these say what `itls serve` means by three of them. */
const REFUSALS: Record<string, string> = {
  access_denied:
    "The gateway does not let this name reach that service. Check --service here, and --allow or authorize there.",
  insufficient_security: "The gateway requires post-quantum secrecy. Add --post-quantum require.",
  internal_error:
    "The gateway cannot serve this now: it is busy, or the service behind it has failed. Its log says which.",
};

export function addPeerOptions(command: Command): Command {
  return command
    .argument("<url>", "ws://, wss://, tcp://, udp:// or https://")
    .requiredOption("--credential <file>", "this side's")
    .requiredOption("--peer <name>", "the gateway's name")
    .option("--peer-authority <source>", "its parameters, or a file of them, if it is of another domain")
    .option("--no-hide-name", "send this side's name in the clear, for a gateway of version 0.1")
    .addOption(
      new Option("--post-quantum <policy>", "keep recorded traffic from a quantum computer").choices([
        "prefer",
        "require",
      ]),
    )
    .option("--service <name>", "as the gateway's --forward names it", serviceName)
    .option("--resumption", "reconnect with no pairing")
    .addOption(handshakeTimeoutOption());
}

export async function peerOptions(flags: PeerFlags) {
  const trust = flags.peerAuthority === undefined ? undefined : await readAuthorities(flags.peerAuthority);
  return {
    peer: { name: flags.peer, authority: trust?.[0]?.authority },
    trust,
    hideName: flags.hideName,
    postQuantum: flags.postQuantum,
    resumption: flags.resumption,
    handshakeTimeoutMs: flags.handshakeTimeout,
  } satisfies Partial<ConnectOptions>;
}

export function explainRefusal<T>(error: T): T | ItlsError {
  const message =
    error instanceof ItlsError && error.message.startsWith("The peer") && REFUSALS[error.alert ?? ""];
  return message ? new ItlsError(error.code, message, { retryable: error.retryable, cause: error }) : error;
}

/** `service` describes the one that `options.alpn` asks for. */
export function connectToService(
  target: ClientTarget,
  options: Parameters<typeof connect>[1],
  service: string | undefined,
): Promise<Connection> {
  return connect(target, options).catch((error: ItlsError) => {
    throw service !== undefined && error.code === "alpn-mismatch"
      ? new ItlsError("alpn-mismatch", `The gateway has no ${service}. Check its --forward.`)
      : explainRefusal(error);
  });
}
