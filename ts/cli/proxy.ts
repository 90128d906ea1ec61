// The HTTP proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose for a command's connections.
import { EventEmitter } from "node:events";
import type { ClientRequest } from "node:http";
import type { HttpsProxyAgent } from "https-proxy-agent";
import { getProxyForUrl } from "proxy-from-env";
import type { ClientTarget } from "../client/connect.js";
import { urlsOf } from "../client/target.js";
import { describe, invalidArgument } from "../errors.js";
import { TCP_OPTIONS } from "../transports/tcp/net.js";
import { shownUrl, unreachable } from "../transports/url.js";

// For a proxy that never answers, whose socket would keep the process.
const TIMEOUT_MS = 15_000;

/** The variables that each scheme takes its proxy from, in order. A proxy carries no UDP, and so no WebTransport. */
const PROXY_SCHEMES: Record<string, string[]> = {
  "ws:": ["http", "https"],
  "wss:": ["https"],
  "tcp:": ["https", "http"],
};

function portOf({ port, protocol }: URL): string {
  return port || (protocol === "wss:" ? "443" : "80");
}

function proxyFor(url: URL): URL | undefined {
  const setting = PROXY_SCHEMES[url.protocol]
    ?.map((scheme) => getProxyForUrl(`${scheme}://${url.hostname}:${portOf(url)}`))
    .find(Boolean);
  // The value is not shown, since it may hold a password.
  if (setting !== undefined && !(URL.canParse(setting) && /^https?:/i.test(setting))) {
    throw invalidArgument(
      "HTTPS_PROXY, HTTP_PROXY and ALL_PROXY take an http:// or https:// URL. Mend the one that is set, or list " +
        `${url.hostname} in NO_PROXY.`,
    );
  }
  return setting === undefined ? undefined : new URL(setting);
}

/** An agent whose failures name the proxy. */
async function agentFor(proxy: URL): Promise<HttpsProxyAgent<string>> {
  const { HttpsProxyAgent } = await import("https-proxy-agent");
  const agent = new HttpsProxyAgent(proxy, { ...TCP_OPTIONS, timeout: TIMEOUT_MS });
  const connect = agent.connect.bind(agent);
  agent.connect = async (request, options) => {
    const advice = "To go direct, list the host in NO_PROXY";
    let status: number | undefined;
    request.once("proxyConnect", ({ statusCode }) => (status = statusCode));
    const socket = await connect(request, options).catch((cause) => {
      throw new Error(`the proxy ${shownUrl(proxy)} failed (${describe(cause)}). ${advice}`, { cause });
    });
    if (status !== 200) {
      throw new Error(`the proxy ${shownUrl(proxy)} answered HTTP ${status}. ${advice}`);
    }
    return socket;
  };
  return agent;
}

/** The target and the option that `connect` and its kin need to reach this URL. */
export async function throughProxy(text: string): Promise<{ target: ClientTarget; webSocket?: object }> {
  const [url] = urlsOf(text) as [URL];
  const proxy = proxyFor(url);
  if (proxy === undefined) {
    return { target: text };
  }
  const agent = await agentFor(proxy);
  if (url.protocol !== "tcp:") {
    return { target: text, webSocket: { agent } };
  }
  const options = {
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port: Number(url.port),
    secureEndpoint: false,
  } as const;
  // The agent uses its request only to emit events.
  const target = () =>
    agent
      .connect(new EventEmitter() as ClientRequest, options)
      .catch((cause) => Promise.reject(unreachable(url, cause)));
  return { target };
}
