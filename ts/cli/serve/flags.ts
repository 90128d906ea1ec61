import type { Address } from "../arguments.js";
import type { DaemonFlags } from "../daemon/options.js";
import type { SocketAddress } from "../tunnel/service-names.js";

export interface Forward {
  readonly name: string;
  readonly backend: SocketAddress;
}

export interface ServeFlags extends DaemonFlags {
  readonly credential: string;
  readonly trust?: string[];
  readonly forward?: Forward[];
  readonly allow?: string[];
  readonly proxyProtocol?: string[];
  readonly mqtt?: Address;
  readonly mqttAllowShared?: string[];
  readonly alpn?: string[];
  readonly udpPort?: number;
  readonly webtransportPort?: number;
  readonly store?: string;
  readonly revocations?: string;
  readonly renew?: string;
  readonly workers?: number;
  readonly firstContact?: boolean;
  readonly postQuantum?: "require";
  readonly statelessTickets?: boolean;
  readonly verbose?: boolean;
}
