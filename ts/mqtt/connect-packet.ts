// What the gateway does to a CONNECT, and to the CONNACK that answers it.
import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import mqttPacket, { type IConnackPacket, type IConnectPacket, type Packet } from "mqtt-packet";
import { describe, ItlsError } from "../errors.js";
import { FieldReader, fieldOf } from "./fields.js";
import { PACKET_TYPES, packetOf, violation, withLength } from "./framing.js";
import { scopedClientId } from "./names.js";

export const MAX_STRING_SIZE = 0xffff;

const FLAGS = { will: 0x04, password: 0x40, username: 0x80 };
const ASSIGNED_CLIENT_ID = 0x12;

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

/** What passes to the broker as the client wrote it. */
interface KeptFields {
  /** The protocol's name and version. */
  readonly protocol: Buffer[];
  readonly flags: number;
  /** The keep-alive and the properties. */
  readonly settings: Buffer[];
  readonly will: Buffer[];
}

export type ConnectRequest = IConnectPacket & { readonly kept: KeptFields };

function keptFields(bytes: Buffer, { protocolVersion }: IConnectPacket): KeptFields {
  const reader = FieldReader.ofPacket(bytes, "CONNECT");
  const properties = (): Buffer[] => (protocolVersion === 5 ? [withLength(reader.properties())] : []);
  const protocol = [reader.field(), reader.take(1)];
  const flags = reader.take(1)[0] & ~(FLAGS.username | FLAGS.password);
  const settings = [reader.take(2), ...properties()];
  reader.field(); // the client id
  if ((flags & FLAGS.will) === 0) {
    return { protocol, flags, settings, will: [] };
  }
  const [willProperties, topic, payload] = [properties(), reader.field(), reader.field()];
  if (topic.length === 2 || !isUtf8(topic.subarray(2))) {
    throw violation("The MQTT CONNECT is malformed: its will's topic is empty, or is not UTF-8.");
  }
  return { protocol, flags, settings, will: [...willProperties, topic, payload] };
}

/** Throws a Refusal for what the gateway does not carry. */
export function readConnect(bytes: Buffer): ConnectRequest {
  const packet = parse<IConnectPacket & { bridgeMode?: boolean }>(bytes, "CONNECT");
  if (packet.protocolId !== "MQTT" || packet.protocolVersion === 3) {
    throw new Refusal(packet, "version", "The client speaks MQTT 3.1. Set it to 3.1.1 or 5.");
  }
  // Brokers give bridges liberties. Clearing the bit in silence would loop a bridge's messages back to it.
  if (packet.bridgeMode) {
    throw new Refusal(packet, "version", "The client asks to be an MQTT bridge. Turn try_private off.");
  }
  const kept = keptFields(bytes, packet);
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
  return { ...packet, kept };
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

  constructor(request: ConnectRequest, { username, password }: Login) {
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
    const { protocol, flags, settings, will } = request.kept;
    const login = password === undefined ? [username] : [username, password];
    this.bytes = packetOf(PACKET_TYPES.connect << 4, [
      ...protocol,
      Uint8Array.of(flags | FLAGS.username | (password === undefined ? 0 : FLAGS.password)),
      ...settings,
      fieldOf(clientId),
      ...will,
      ...login.map(fieldOf),
    ]);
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
    const reader = FieldReader.ofPacket(bytes, "CONNACK");
    const head = reader.take(2);
    const others =
      protocolVersion === 5 ? reader.properties().filter(([id]) => id !== ASSIGNED_CLIENT_ID) : [];
    const properties = withLength([...others, Uint8Array.of(ASSIGNED_CLIENT_ID), fieldOf(this.#assignedId)]);
    return { bytes: packetOf(bytes[0], [head, properties]), isAccepted };
  }
}
