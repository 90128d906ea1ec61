// What the flags of `itls serve` say about its services: where each is, and who may reach it.
import { InvalidArgumentError } from "commander";
import { invalidArgument } from "../../errors.js";
import type { IdentityPeer } from "../../keys/peer.js";
import { visible } from "../terminal.js";
import {
  protocolOf,
  type SocketAddress,
  serviceName,
  socketAddress,
  UNNAMED,
} from "../tunnel/service-names.js";
import type { Forward, ServeFlags } from "./flags.js";

const MQTT = "mqtt";
export const EVERY_SERVICE = "*";

export type Service = {
  readonly name: string;
  /** The ALPN protocols that lead to it. Undefined stands for a client that offers none. */
  readonly protocols: readonly (string | undefined)[];
  allows(peer: IdentityPeer): boolean;
} & (
  | { readonly kind: "echo" }
  | { readonly kind: "mqtt" | "forward"; readonly backend: SocketAddress; readonly tellsCaller: boolean }
);

/** Splits [SERVICE=]VALUE. */
function scoped(text: string): [service: string | undefined, value: string] {
  const at = text.indexOf("=");
  return at < 0 ? [undefined, text] : [text.slice(0, at), text.slice(at + 1)];
}

/** Parses one --forward. */
export function forward(text: string, earlier: Forward[] = []): Forward[] {
  const [given, value] = scoped(text);
  const name = given === undefined ? UNNAMED : serviceName(given);
  const backend = socketAddress(value);
  if (backend.port === 0) {
    throw new InvalidArgumentError("A service's port cannot be 0.");
  }
  if (earlier.some((each) => each.name === name)) {
    throw new InvalidArgumentError(
      name === UNNAMED
        ? "Only one service can be unnamed. Name the others, as in --forward ssh=22."
        : `There is already a service named ${name}.`,
    );
  }
  return [...earlier, { name, backend }];
}

/** Whether a text fits a pattern in which * stands for any characters. It never backtracks. */
function fits(text: string, pattern: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  let at = first.length;
  for (const part of rest) {
    const found = text.indexOf(part, at);
    at = found < 0 ? Infinity : found + part.length;
  }
  return last === undefined
    ? text === first
    : text.startsWith(first) && text.endsWith(last) && at <= text.length - last.length;
}

/** `domains` are those that the gateway trusts, its own first. The name and the domain are matched apart. */
function ruleOf(text: string, domains: readonly string[]): Service["allows"] {
  const pattern = text.normalize("NFC");
  const at = pattern.lastIndexOf("@");
  const [name, domain] = at < 0 ? [pattern, undefined] : [pattern.slice(0, at), pattern.slice(at + 1)];
  const meant = domain === undefined ? domains.slice(0, 1) : domains.filter((each) => fits(each, domain));
  if (name === "") {
    throw invalidArgument(`--allow ${visible(text)} has no name. Write * for every name.`);
  }
  if (meant.length === 0) {
    throw invalidArgument(
      `--allow ${visible(text)} is of a domain that the gateway does not trust. Give --trust for it. ` +
        `If all of it is a name, write ${visible(`${text}@${domains[0]}`)}.`,
    );
  }
  return (peer) => meant.includes(peer.domain) && fits(peer.name, name);
}

function checkFlags(flags: ServeFlags, names: readonly string[]): void {
  const { forward = [], mqtt, allow = [], proxyProtocol = [], alpn = [] } = flags;
  if (mqtt === undefined && flags.mqttAllowShared !== undefined) {
    throw invalidArgument("--mqtt-allow-shared needs --mqtt.");
  }
  if (mqtt !== undefined && forward.some(({ name }) => name === UNNAMED || name === MQTT)) {
    throw invalidArgument("--mqtt cannot be used with a --forward that is unnamed, or is named mqtt.");
  }
  if (alpn.length > 0 && !names.includes(UNNAMED)) {
    throw invalidArgument("--alpn leads to the unnamed service, and there is none.");
  }
  const unknown = [
    ...allow.flatMap((text) => scoped(text)[0] ?? []),
    ...proxyProtocol.filter((name) => name !== EVERY_SERVICE),
  ].find((name) => !names.includes(name));
  if (unknown !== undefined) {
    throw invalidArgument(`No --forward is named ${visible(unknown)}.`);
  }
  if (proxyProtocol.includes(MQTT) && mqtt !== undefined) {
    throw invalidArgument(
      "--proxy-protocol is not for --mqtt, whose broker gets the caller as its username.",
    );
  }
  if (proxyProtocol.length > 0 && forward.length === 0) {
    throw invalidArgument("--proxy-protocol needs --forward.");
  }
}

/** Throws for flags that contradict each other. `domain` is the gateway's own. */
export function servicesOf(flags: ServeFlags, domain: string): Service[] {
  const { forward = [], mqtt, allow = [], proxyProtocol = [], alpn = [], trust = [] } = flags;
  const isEcho = mqtt === undefined && forward.length === 0;
  checkFlags(flags, isEcho ? [UNNAMED] : [...forward.map(({ name }) => name), ...(mqtt ? [MQTT] : [])]);
  const domains = [domain, ...trust.flatMap((text) => scoped(text)[0]?.normalize("NFC") ?? [])];
  const rules = allow.map(scoped).map(([service, text]) => ({ service, allows: ruleOf(text, domains) }));
  const allowsFor = (name: string): Service["allows"] => {
    const own = rules.filter(({ service }) => service === name);
    const applied = own.length > 0 ? own : rules.filter(({ service }) => service === undefined);
    return (peer) => applied.length === 0 || applied.some(({ allows }) => allows(peer));
  };
  if (isEcho) {
    return [{ kind: "echo", name: UNNAMED, protocols: [undefined, ...alpn], allows: allowsFor(UNNAMED) }];
  }
  const services = forward.map(({ name, backend }): Service => {
    const others = name === UNNAMED ? [undefined, ...alpn] : [];
    return {
      kind: "forward",
      name,
      backend,
      protocols: [...new Set([protocolOf(name, backend.transport), ...others])],
      allows: allowsFor(name),
      tellsCaller: proxyProtocol.includes(EVERY_SERVICE) || proxyProtocol.includes(name),
    };
  });
  if (mqtt !== undefined) {
    const backend = { ...mqtt, transport: "tcp" } as const;
    const protocols = [MQTT, undefined];
    services.push({
      kind: "mqtt",
      name: MQTT,
      backend,
      protocols,
      allows: allowsFor(MQTT),
      tellsCaller: false,
    });
  }
  const protocols = services.flatMap((service) => service.protocols);
  const shared = protocols.find((protocol, i) => protocols.indexOf(protocol) !== i);
  if (shared !== undefined) {
    throw invalidArgument(`--alpn ${shared} would lead to two services. Leave it out.`);
  }
  return services;
}
