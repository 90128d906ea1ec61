import type { Address } from "../arguments.js";
import type { DaemonFlags } from "../daemon/options.js";

export interface ServeFlags extends DaemonFlags {
  readonly credential: string;
  readonly trust?: string[];
  readonly forward?: Address;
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
  readonly statelessTickets?: boolean;
  readonly verbose?: boolean;
}
