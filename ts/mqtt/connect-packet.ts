// What the gateway does to a CONNECT, and to the CONNACK that answers it.
import { randomUUID } from "node:crypto";
import mqttPacket, { type IConnackPacket, type IConnectPacket, type Packet } from "mqtt-packet";
import { describe, ItlsError } from "../errors.js";
import { violation } from "./framing.js";
import { scopedClientId } from "./names.js";

export const MAX_STRING_SIZE = 0xffff;

/** Each with its CONNACK code in MQTT 3.1.1, and in 5. */
const REFUSALS = {
  version: [1, 0x84],
  clientId: [2, 0x85],
  notAuthorized: [5, 0x87],
  authenticationMethod: [5, 0x8c],
} as const;

/** A well-formed CONNECT that the gateway answers itself. */
export class Refusal extends ItlsError {
  readonly connack: Buffer;

  constructor({ protocolVersion }: IConnectPacket, why: keyof typeof REFUSALS, message: string) {
    super(why === "notAuthorized" ? "access-denied" : "unsupported", message);
    const [returnCode, reasonCode] = REFUSALS[why];
    this.connack = mqttPacket.generate(
      { cmd: "connack", sessionPresent: false, returnCode, reasonCode },
      { protocolVersion },
    );
  }
}

/** `bytes` must be exactly one packet. */
function parse<P extends Packet>(bytes: Buffer, name: string, protocolVersion?: number): P {
  const packets: Packet[] = [];
  try {
    // With no listener for its errors, the parser throws them.
    const parser = mqttPacket.parser({ protocolVersion }).on("packet", (packet) => packets.push(packet));
    if (parser.parse(bytes) !== 0 || packets.length !== 1) {
      throw new Error("Its length is wrong");
    }
  } catch (cause) {
    throw violation(`The MQTT ${name} is malformed: ${describe(cause)}.`);
  }
  return packets[0] as P;
}

/** The parser lets some faults through, which show only here. */
function rewrite(packet: Packet, name: string, protocolVersion?: number): Buffer {
  try {
    return mqttPacket.generate(packet, { protocolVersion });
  } catch (cause) {
    throw violation(`The MQTT ${name} is malformed: ${describe(cause)}.`);
  }
}

/** Throws a Refusal for what the gateway does not carry. */
export function readConnect(bytes: Buffer): IConnectPacket {
  const packet = parse<IConnectPacket & { bridgeMode?: boolean }>(bytes, "CONNECT");
  if (packet.protocolId !== "MQTT" || packet.protocolVersion === 3) {
    throw new Refusal(packet, "version", "The client speaks MQTT 3.1. Set it to 3.1.1 or 5.");
  }
  // Brokers give bridges liberties. Clearing the bit in silence would loop a bridge's messages back to it.
  if (packet.bridgeMode) {
    throw new Refusal(packet, "version", "The client asks to be an MQTT bridge. Turn try_private off.");
  }
  // Such an exchange could give the session another user than the one that the handshake proved.
  const { authenticationMethod, authenticationData } = packet.properties ?? {};
  if (authenticationMethod !== undefined || authenticationData !== undefined) {
    const message =
      "The client asks for MQTT enhanced authentication. Leave it out: iTLS has proved its name.";
    throw new Refusal(packet, "authenticationMethod", message);
  }
  if (packet.clientId === "" && !packet.clean && packet.protocolVersion === 4) {
    throw new Refusal(packet, "clientId", "A session that is kept needs a client id. Give the client one.");
  }
  return packet;
}

export interface Login {
  readonly username: string;
  readonly password: Buffer | undefined;
  readonly mayShare: boolean;
}

/** A CONNECT in the verified name. */
export class ScopedConnect {
  readonly bytes: Buffer;
  readonly #version: number | undefined;
  readonly #assignedId: string | undefined;

  constructor(request: IConnectPacket, { username, password }: Login) {
    // An id that the broker made up would lie outside the client's scope.
    const ownId = request.clientId || randomUUID();
    const clientId = scopedClientId(username, ownId);
    if (clientId.length > MAX_STRING_SIZE) {
      throw new Refusal(
        request,
        "clientId",
        "The MQTT client id is too long once scoped. Use a shorter one.",
      );
    }
    this.#version = request.protocolVersion;
    this.#assignedId = request.clientId === "" && this.#version === 5 ? ownId : undefined;
    this.bytes = rewrite({ ...request, clientId, username, password }, "CONNECT");
    // Bad UTF-8 grows when it is decoded, and mqtt-packet cuts a packet short at a string that no longer fits.
    // The broker would take whatever followed for the rest of it, the username included.
    const written = parse<IConnectPacket>(this.bytes, "CONNECT");
    if (written.username !== username || written.clientId !== clientId) {
      throw violation("The MQTT CONNECT is malformed: it cannot be written again.");
    }
  }

  /** The broker's CONNACK as the client gets it. An assigned id is the unscoped one, so it can be used again. */
  answer(bytes: Buffer): { bytes: Buffer; isAccepted: boolean } {
    // A broker without MQTT 5 refuses it in the older form.
    const protocolVersion = bytes.length === 4 ? 4 : this.#version;
    const connack = parse<IConnackPacket>(bytes, "CONNACK", protocolVersion);
    const isAccepted = (connack.reasonCode ?? connack.returnCode) === 0;
    if (!isAccepted || this.#assignedId === undefined) {
      return { bytes, isAccepted };
    }
    const properties = { ...connack.properties, assignedClientIdentifier: this.#assignedId };
    const assigning = { ...connack, reasonCode: 0, properties };
    return { bytes: rewrite(assigning, "CONNACK", 5), isAccepted };
  }
}
