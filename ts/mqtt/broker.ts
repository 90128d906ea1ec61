import { connect } from "node:net";
import type { Duplex } from "node:stream";
import type { Connection } from "../connection/connection.js";
import { invalidArgument } from "../errors.js";
import { TCP_OPTIONS } from "../transports/tcp/net.js";
import { checkOptions, integerOption } from "../util/options.js";

/** Opens a stream to the broker for one client, such as a TLS or Unix socket. */
export type BrokerDialler = (connection: Connection) => Duplex;

/** The broker's address, or a function that opens a stream to it. */
export type Broker = { readonly host: string; readonly port: number } | BrokerDialler;

/** Which party ended a session by failing. */
export type Culprit = "client" | "broker" | "hook";

export function brokerDialler(broker: Broker): BrokerDialler {
  if (typeof broker === "function") {
    return broker;
  }
  checkOptions(broker, ["host", "port"], "broker");
  const { host } = broker;
  const port = integerOption(broker.port ?? null, "broker.port", 1, 65535) as number;
  if (typeof host !== "string" || host === "") {
    throw invalidArgument("broker.host must be an address or a name.");
  }
  return () => connect({ ...TCP_OPTIONS, host, port, allowHalfOpen: false });
}
