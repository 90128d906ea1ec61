// A client asks for a gateway's service by ALPN (docs/protocol.md, "Tunnels").
import { InvalidArgumentError } from "commander";
import { type Address, address } from "../arguments.js";

export const UNNAMED = "";

export interface SocketAddress extends Address {
  readonly transport: "tcp" | "udp";
}

export function serviceName(text: string): string {
  if (!/^[\w.-]{1,64}$/.test(text)) {
    throw new InvalidArgumentError("A service's name is up to 64 letters, digits and - . _");
  }
  return text;
}

/** Parses [udp://][HOST:]PORT. It also takes tcp://, so that an address can be given as it was printed. */
export function socketAddress(text: string): SocketAddress {
  const [, transport = "tcp", rest = ""] = /^(?:(tcp|udp):\/\/)?(.*)$/s.exec(text) ?? [];
  return { ...address(rest), transport: transport as SocketAddress["transport"] };
}

/** The transport is part of it, so that neither end can take datagrams for a stream. */
export function protocolOf(name: string, transport: SocketAddress["transport"]): string | undefined {
  return transport === "udp" ? `udp/${name}` : name || undefined;
}
