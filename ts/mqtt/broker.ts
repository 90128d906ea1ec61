import { connect } from "node:net";
import type { Duplex } from "node:stream";
import { invalidArgument } from "../errors.js";
import { checkOptions, integerOption } from "../util/options.js";

/** An address, or a function that opens a stream to the broker, such as a TLS or Unix socket. */
export type Broker = { readonly host: string; readonly port: number } | (() => Duplex);

export interface BrokerLink {
  readonly stream: Duplex;
  /** Ends it now, with whatever has not been sent. */
  cut(): void;
}

export function brokerDialler(broker: Broker): () => BrokerLink {
  if (typeof broker === "function") {
    return () => {
      const stream = broker();
      return { stream, cut: () => stream.destroy() };
    };
  }
  checkOptions(broker, ["host", "port"], "broker");
  const { host } = broker;
  const port = integerOption(broker.port ?? null, "broker.port", 1, 65535) as number;
  if (typeof host !== "string" || host === "") {
    throw invalidArgument("broker.host must be an address or a name.");
  }
  return () => {
    const stream = connect({ host, port, noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 });
    // A plain close would wait in the kernel behind what the broker has not read yet.
    const canReset = (): boolean => !stream.connecting && !stream.destroyed && !stream.writableEnded;
    return { stream, cut: () => (canReset() ? stream.resetAndDestroy() : stream.destroy()) };
  };
}
