// The entry point `itls/mqtt/gateway`, for Node.
import type { Connection } from "../connection/connection.js";
import { ItlsError, invalidArgument } from "../errors.js";
import type { IdentityPeer, Peer } from "../keys/peer.js";
import { delayOption } from "../options/connection.js";
import { reserveDescriptor } from "../transports/descriptors.js";
import { notify } from "../util/async.js";
import { checkFunctions, checkOptions, listOf } from "../util/options.js";
import type { Culprit } from "./broker.js";
import { type Broker, brokerDialler } from "./broker.js";
import { MAX_STRING_SIZE } from "./connect-packet.js";
import { checkUsername, type MqttIdentity, mqttUsername } from "./names.js";
import { type Route, Session } from "./session.js";

export { type MqttIdentity, mqttUsername } from "./names.js";

type Password = string | Uint8Array | undefined;

export interface MqttErrorInfo {
  readonly remoteAddress: string | undefined;
  readonly peer: Peer;
  readonly source: Culprit;
}

export interface MqttHandlerOptions {
  /** Each client gets a socket of its own to this broker. */
  broker: Broker;
  /**
   * The password to send with each username, or a function of the username. If the function gives none, the client
   * is refused. A client's own password is never passed on. Default: none.
   */
  password?: Password | ((username: string) => Password | Promise<Password>);
  /**
   * Gives a name to a certificate, PSK or anonymous peer. Use a domain that no authority has. Without this hook, or
   * if it returns nothing, such a peer is refused.
   */
  identify?:
    | ((peer: Exclude<Peer, IdentityPeer>) => MqttIdentity | undefined | Promise<MqttIdentity | undefined>)
    | undefined;
  /** Who may join shared subscriptions: usernames as in the broker's ACL, or a function of one. Default: nobody. */
  allowShared?: readonly string[] | ((username: string) => boolean | Promise<boolean>) | undefined;
  /**
   * The time allowed for each of the client's whole CONNECT, the hooks, the broker's CONNACK and the broker's
   * close. Default 10,000.
   */
  timeoutMs?: number | undefined;
  /**
   * Gets each session that fails or is refused. Without it, failed hooks are logged, and each outage of the broker
   * once.
   */
  onError?: ((error: ItlsError, info: MqttErrorInfo) => void) | undefined;
}

function passwordBytes(password: unknown): Buffer | undefined {
  if (password === undefined) {
    return undefined;
  }
  const bytes =
    typeof password === "string" || password instanceof Uint8Array ? Buffer.from(password) : undefined;
  if (bytes === undefined || bytes.length > MAX_STRING_SIZE) {
    throw invalidArgument(`password must be a string or bytes, of at most ${MAX_STRING_SIZE} bytes.`);
  }
  return bytes;
}

function sharingRule(option: MqttHandlerOptions["allowShared"]): (username: string) => unknown {
  if (typeof option === "function") {
    return option;
  }
  const usernames = new Set(listOf(option).map(checkUsername));
  return (username) => usernames.has(username);
}

/** A handler for `listen` that joins each client to an MQTT broker, in the name that its handshake proved. */
export function mqttHandler(options: MqttHandlerOptions): (connection: Connection) => Promise<void> {
  checkOptions(
    options,
    ["broker", "password", "identify", "allowShared", "timeoutMs", "onError"],
    "mqttHandler",
  );
  checkFunctions(options, ["identify", "onError"]);
  const { password, identify, onError } = options;
  const fixedPassword = typeof password === "function" ? undefined : passwordBytes(password);
  const mayShare = sharingRule(options.allowShared);
  // A whole fleet finds the broker down each second, so only the first is logged.
  let isOutageLogged = false;

  const route: Route = {
    timeoutMs: delayOption(options.timeoutMs, "timeoutMs") ?? 10_000,
    dial: brokerDialler(options.broker),
    async loginFor({ peer }) {
      const identity = peer.kind === "identity" ? peer : await identify?.(peer);
      if (!identity) {
        return `A peer of kind ${peer.kind} has no name for the broker. See identify.`;
      }
      const username = mqttUsername(identity);
      const own =
        typeof password === "function"
          ? passwordBytes((await password(username)) || undefined)
          : fixedPassword;
      if (own === undefined && typeof password === "function") {
        return `The password hook has no password for ${username}.`;
      }
      return { username, password: own, mayShare: Boolean(await mayShare(username)) };
    },
    onBrokerAnswer() {
      isOutageLogged = false;
    },
    report(error, { peer, remoteAddress }, source) {
      if (onError !== undefined) {
        notify(onError, error, { peer, remoteAddress, source });
      } else if (source === "hook" || (source === "broker" && !isOutageLogged)) {
        isOutageLogged ||= source === "broker";
        console.error(`itls: ${error.message}`);
      }
    },
  };
  return async (connection) => {
    if (connection.reliable) {
      reserveDescriptor(connection);
      return new Session(route, connection).run();
    }
    connection.abort();
    const message = "MQTT needs an ordered stream, and the client came on datagrams. Give it another URL.";
    route.report(new ItlsError("unsupported", message), connection, "client");
  };
}
