import type { ByteStream, Carrier, DuplexLike, WebSocketLike, WebStreamPair } from "../connection/carrier.js";
import { invalidArgument } from "../errors.js";
import { DuplexCarrier } from "./tcp/carrier.js";
import { WebStreamsCarrier } from "./web-streams.js";
import { WebSocketCarrier } from "./websocket/carrier.js";

/** What a gateway's own ports give it. */
function isCarrier(stream: unknown): stream is Carrier {
  const { name, start, abort } = (stream ?? {}) as Partial<Carrier>;
  return typeof name === "string" && typeof start === "function" && typeof abort === "function";
}

export function adopt(stream: ByteStream | Carrier): Carrier {
  if (isCarrier(stream)) {
    return stream;
  }
  const shape = (stream ?? {}) as Partial<WebStreamPair & DuplexLike & WebSocketLike>;
  if (typeof shape.readable?.getReader === "function" && typeof shape.writable?.getWriter === "function") {
    return new WebStreamsCarrier(stream as WebStreamPair);
  }
  if (typeof shape.send === "function" && typeof shape.addEventListener === "function") {
    return new WebSocketCarrier(stream as WebSocketLike);
  }
  if (typeof shape.write === "function" && typeof shape.on === "function") {
    return new DuplexCarrier(stream as DuplexLike);
  }
  throw invalidArgument(
    "A byte stream is { readable, writable } of Web Streams, a Node Duplex or a WebSocket.",
  );
}
