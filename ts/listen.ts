// A gateway with ports, for Node.
import { type ByteStream, DATAGRAM_TUNING, type Platform } from "./connection/carrier.js";
import { ItlsError, invalidArgument } from "./errors.js";
import { Gateway, type GatewayCloseOptions } from "./gateway/gateway.js";
import { GATEWAY_OPTIONS, type GatewayOptions, type Handler } from "./gateway/options.js";
import { connectionSettings } from "./options/connection.js";
import { DEFAULT_MAX_MESSAGE_SIZE } from "./options/settings.js";
import type { Accept, Port } from "./transports/port.js";
import { requestRules } from "./transports/request-rules.js";
import { listenTcp } from "./transports/tcp/sockets.js";
import { listenUdp, type UdpPortOptions } from "./transports/udp/server.js";
import {
  borrowHttpServer,
  listenWebSocket,
  type WebSocketPortOptions,
} from "./transports/websocket/server.js";
import type { WebTransportCertificate } from "./transports/webtransport/certificate.js";
import { WebTransportPort, type WebTransportPortOptions } from "./transports/webtransport/server.js";
import { checkFunctions, checkOptions, integerOption, pick } from "./util/options.js";

export interface ListenOptions<Context = unknown> extends GatewayOptions<Context>, WebSocketPortOptions {
  /** The address to listen on. Default 127.0.0.1, which only this machine can reach. */
  host?: string | undefined;
  /**
   * The port for WebSocket, which also answers /healthz and /readyz (docs/fleet.md#health-checks). 0 picks a free
   * one.
   */
  port?: number | undefined;
  /** Unless it returns true, /readyz on `port` answers 503. */
  isReady?: (() => boolean) | undefined;
  /** Also serves plain TCP on this port. */
  tcp?: { port: number } | undefined;
  /** Also serves UDP, where messages may be lost or reordered (docs/datagrams.md#udp). */
  udp?: UdpPortOptions | undefined;
  /**
   * Also serves WebTransport (docs/datagrams.md#webtransport). It needs Node 24 or 26, and the package
   * rwebtransport.
   */
  webTransport?: WebTransportPortOptions | undefined;
}

/** Those of WebSocket and TCP. */
export const STREAM_PORT_OPTIONS = [
  "host",
  "port",
  "httpServer",
  "path",
  "origins",
  "trustProxy",
  "tcp",
] as const;
export type StreamPortOptions = Pick<ListenOptions, (typeof STREAM_PORT_OPTIONS)[number]>;

const PORT_OPTIONS = [...STREAM_PORT_OPTIONS, "udp", "webTransport", "isReady"] as const;

function portOf(option: { port: number }, name: string, others: readonly string[] = []): number {
  checkOptions(option, ["port", ...others], name);
  return integerOption(option.port ?? null, `${name}.port`, 0, 65535) as number;
}

function askProgram(isReady: ListenOptions["isReady"]): string | undefined {
  try {
    return isReady === undefined || isReady() === true ? undefined : "It is not taking clients.";
  } catch {
    return "Its isReady hook has failed.";
  }
}

/** A gateway with ports, as `listen` returns it. */
export class ListeningGateway<Context = unknown> extends Gateway<Context> {
  readonly #ports: Port[] = [];
  #webTransport: WebTransportPort | undefined;
  #portsClosed: Promise<unknown> | undefined;

  /** @internal */
  static async open<Context>(
    platform: Platform,
    options: ListenOptions<Context>,
    handler: Handler<Context>,
  ): Promise<ListeningGateway<Context>> {
    checkOptions(options, [...GATEWAY_OPTIONS, ...PORT_OPTIONS], "listen");
    checkFunctions(options, ["isReady"]);
    const gateway = new ListeningGateway(platform, pick(options, GATEWAY_OPTIONS), handler);
    try {
      await gateway.ready;
      await gateway.#openPorts(options);
    } catch (error) {
      await gateway.close();
      throw error;
    }
    return gateway;
  }

  /** The URL of each port, in the order WebSocket, TCP, UDP, WebTransport. The last changes with its certificate. */
  get urls(): string[] {
    return this.#ports.flatMap(({ url }) => url ?? []);
  }

  /** The first of `urls`. */
  get url(): string {
    const [first] = this.urls;
    if (first === undefined) {
      throw new ItlsError(
        "invalid-state",
        "The gateway has no URL until its httpServer listens on a TCP port.",
      );
    }
    return first;
  }

  /**
   * Replaces the certificate and restarts the WebTransport port, whose connections are first closed with code 1001.
   * An unusable certificate is refused, and nothing changes.
   */
  async setWebTransportCertificate(certificate: WebTransportCertificate): Promise<void> {
    if (this.#webTransport === undefined) {
      throw new ItlsError("invalid-state", "The gateway has no WebTransport port: give listen webTransport.");
    }
    await this.#webTransport.setCertificate(certificate);
  }

  override async close(options?: GatewayCloseOptions): Promise<void> {
    const closed = super.close(options);
    this.#portsClosed ??= Promise.all(this.#ports.map((port) => port.close()));
    await Promise.all([closed, this.#portsClosed]);
  }

  async #openPorts(options: ListenOptions<Context>): Promise<void> {
    const { host = "127.0.0.1", httpServer, tcp, udp, webTransport } = options;
    const port = integerOption(options.port, "port", 0, 65535);
    if (typeof host !== "string" || host === "") {
      throw invalidArgument('host must be an address or a name. Use "0.0.0.0" or "::" to listen on all.');
    }
    if (port !== undefined && httpServer !== undefined) {
      throw invalidArgument("listen takes port or httpServer, not both.");
    }
    if ([port, httpServer, tcp, udp, webTransport].every((option) => option === undefined)) {
      throw invalidArgument(
        "listen needs port, httpServer or tcp, or else udp or webTransport. For no port, use createGateway.",
      );
    }
    const accept: Accept = (stream, remoteAddress) => this.accept(stream as ByteStream, { remoteAddress });
    const settings = connectionSettings("server", options);
    const limits = {
      maxMessageSize: options.maxMessageSize ?? DEFAULT_MAX_MESSAGE_SIZE,
      handshakeTimeoutMs: settings.handshakeTimeoutMs,
      maxPendingHandshakes: this.maxPendingHandshakes,
    };
    if (httpServer !== undefined) {
      this.#ports.push(await borrowHttpServer(httpServer, options, limits, accept));
    } else if (port !== undefined) {
      const whyNotReady = (): string | undefined => this.whyNotReady ?? askProgram(options.isReady);
      this.#ports.push(await listenWebSocket(host, port, options, limits, accept, whyNotReady));
    }
    if (tcp !== undefined) {
      this.#ports.push(await listenTcp(host, portOf(tcp, "tcp"), accept));
    }
    if (udp !== undefined) {
      const udpPort = portOf(udp, "udp", DATAGRAM_TUNING);
      const tuning = pick(udp, DATAGRAM_TUNING);
      this.checkDatagrams(tuning);
      this.#ports.push(await listenUdp(host, udpPort, tuning, accept));
    }
    if (webTransport !== undefined) {
      portOf(webTransport, "webTransport", ["certificate"]);
      const rules = { ...settings, ...limits, request: requestRules(options), accept };
      this.#webTransport = await WebTransportPort.open(host, webTransport, rules);
      this.#ports.push(this.#webTransport);
    }
  }
}
