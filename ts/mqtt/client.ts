// The entry point `itls/mqtt`, for browsers and Node. It is given `connect`, so it has no platform of its own.
import type { Connect } from "../api.js";
import type { ClientTarget } from "../client/connect.js";
import { ExpiryCheck } from "../client/expiry-check.js";
import { ItlsError, invalidArgument } from "../errors.js";
import { sourceOf } from "../keys/keyring.js";
import { ignore, unlessAborted } from "../util/async.js";
import { flagOption } from "../util/options.js";
import { MqttStream, type Open } from "./stream.js";

export { type MqttIdentity, mqttUsername } from "./names.js";

/** The options of `connect`, without `earlyData` and `signal`. `alpn` is "mqtt" by default. */
export type MqttTransportOptions = Parameters<Connect>[1] & {
  /** Whether the CONNECT may go in the first flight. Default true. */
  earlyConnect?: boolean | undefined;
  earlyData?: undefined;
  signal?: undefined;
};

/** Asked before each attempt, with the error that ended the last. */
export type MqttOptionsSource = (last: {
  error: ItlsError | undefined;
}) => MqttTransportOptions | Promise<MqttTransportOptions>;

/** What lasts from one of a client's attempts to the next. */
interface History {
  error?: ItlsError | undefined;
  fatalErrors: number;
  expiry?: ExpiryCheck;
}

interface MqttClientLike {
  on(event: "error", listener: () => void): unknown;
  end(force: boolean): unknown;
}

// biome-ignore lint/suspicious/noExplicitAny: MQTT.js's types ask for a whole Node Duplex, and it uses a part.
export type MqttTransport = (client: MqttClientLike) => any;

function checked(options: MqttTransportOptions): MqttTransportOptions {
  if (typeof options !== "object" || options === null) {
    throw invalidArgument("mqttTransport takes the options of connect, or a function that returns them.");
  }
  if (options.earlyData !== undefined || options.signal !== undefined) {
    throw invalidArgument("mqttTransport sets earlyData and signal itself. To stop, end the MQTT client.");
  }
  flagOption(options.earlyConnect, "earlyConnect");
  return options;
}

/**
 * Returns the first argument of `new MqttClient` (docs/mqtt.md). Each of its reconnects is a new call of `connect`.
 */
export function mqttTransport(
  connect: Connect,
  target: ClientTarget,
  options: MqttTransportOptions | MqttOptionsSource,
): MqttTransport {
  if (typeof connect !== "function") {
    throw invalidArgument('mqttTransport takes the connect of "itls" first, and then the URL and options.');
  }
  const optionsFor = typeof options === "function" ? options : () => options;
  // New options or a renewed credential may cure a refusal, and get one chance to.
  const chances = typeof options === "function" || sourceOf(checked(options).credential)?.refresh ? 1 : 0;
  const histories = new WeakMap<MqttClientLike, History>();

  return (client) => {
    const history = histories.get(client) ?? { fatalErrors: 0 };
    if (!histories.has(client)) {
      histories.set(client, history);
      // As mqtt.connect does. Otherwise the first lost connection would end the process.
      client.on("error", ignore);
    }

    const open: Open = async (data, signal) => {
      const { error } = history;
      history.error = undefined;
      const given = checked(await unlessAborted(Promise.resolve(optionsFor({ error })), signal));
      if (history.fatalErrors > 0) {
        await unlessAborted(Promise.resolve(sourceOf(given.credential)?.refresh?.()), signal);
      }
      const { earlyConnect = true, alpn = ["mqtt"], ...rest } = given;
      // A CONNECT that is heard twice only replaces its own session.
      const earlyData = earlyConnect ? { data, idempotent: true } : undefined;
      history.expiry ??= new ExpiryCheck(rest);
      const { expiry } = history;
      const connection = await connect(target, { ...rest, alpn, earlyData, signal }).catch(async (error) => {
        throw await expiry.review(error, (probe) => connect(target, { ...rest, alpn, signal, ...probe }));
      });
      if (!connection.reliable) {
        connection.abort();
        throw new ItlsError("unsupported", "MQTT needs an ordered stream. Do not use udp: or datagrams.");
      }
      if (!earlyConnect || connection.handshake.earlyDataReason === "mismatch") {
        connection.send(data);
      }
      connection.confirmed.then(() => {
        history.fatalErrors = 0;
      }, ignore);
      return connection;
    };

    return new MqttStream(open).on("error", (error) => {
      if (error instanceof ItlsError) {
        history.error = error;
        // MQTT.js would try each second for ever, and each try costs the gateway a handshake.
        if (!error.retryable && ++history.fatalErrors > chances) {
          queueMicrotask(() => client.end(true));
        }
      }
    });
  };
}
