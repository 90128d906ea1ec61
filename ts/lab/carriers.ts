// Puts a recording inside a WebSocket, and that inside an outer TLS. 0-RTT saves none of their set-up.
import { Endpoint } from "../endpoint/endpoint.js";
import { concat, toUtf8 } from "../util/bytes.js";
import { choiceOption } from "../util/options.js";
import { certificateCast, withLabSettings } from "./contenders.js";
import { seededBytes } from "./random.js";
import type { Recording, Step, WireRecord } from "./recording.js";
import { otherSide, type Side } from "./sides.js";
import { Stage } from "./stage.js";

export const CARRIERS = ["tcp", "ws", "wss"] as const;
export type CarrierId = (typeof CARRIERS)[number];

/** A named stretch of one side's TCP stream. */
export interface Stretch {
  readonly from: Side;
  readonly offset: number;
  readonly size: number;
  readonly title: string;
  readonly part: WireRecord["part"] | "carrier";
}

/** All that goes over one TCP connection. */
export interface Script {
  readonly steps: readonly Step[];
  readonly stretches: readonly Stretch[];
}

// The least that RFC 6455 allows, with its sample key. A browser's request is a few hundred bytes longer.
const UPGRADE = {
  client:
    "GET / HTTP/1.1\r\nHost: gateway.plant.example\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n" +
    "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Protocol: itls.v1\r\n\r\n",
  server:
    "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n" +
    "Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\nSec-WebSocket-Protocol: itls.v1\r\n\r\n",
};

/** What a layer sends first, in turns that begin with the client's, and how it wraps each later write. */
interface Layer {
  readonly opening: readonly { side: Side; title: string; output: Uint8Array }[];
  wrap(side: Side, bytes: Uint8Array): Uint8Array;
}

const WEB_SOCKET: Layer = {
  opening: (["client", "server"] as const).map((side) => ({
    side,
    title: side === "client" ? "WebSocket upgrade" : "Switching Protocols",
    output: toUtf8(UPGRADE[side], "The upgrade"),
  })),
  // A client's mask is zeros here, which leaves the payload readable.
  wrap(side, bytes) {
    const masked = side === "client" ? 0x80 : 0;
    const length =
      bytes.length < 126 ? [masked | bytes.length] : [masked | 126, bytes.length >> 8, bytes.length];
    return concat([Uint8Array.of(0x82, ...length), new Uint8Array(masked ? 4 : 0), bytes]);
  },
};

/** A real P-256 handshake in which only the server has a certificate. Its CPU time is the host's, and not counted. */
async function outerTls(): Promise<Layer & { end(): void }> {
  const cast = withLabSettings(await certificateCast("p256", "anonymous"));
  const stage = new Stage(cast, false);
  const ends = {
    client: Endpoint.client({ ...cast.client, random: seededBytes(0) }),
    server: stage.newServer(),
  };
  const opening = (["client", "server", "client"] as const).map((side) => {
    const output = ends[side].takeOutput() as Uint8Array;
    ends[otherSide(side)].receive(output);
    stage.settle(ends[otherSide(side)]);
    return { side, title: "Outer TLS", output };
  });
  return {
    opening,
    wrap(side, bytes) {
      ends[side].send(bytes);
      return ends[side].takeOutput() as Uint8Array;
    },
    end() {
      ends.client.destroy();
      ends.server.destroy();
    },
  };
}

// What is inside a frame or a record can be used only when all of that has come.
function inside(layer: Layer, { steps, stretches }: Script): Script {
  const written = { client: 0, server: 0 };
  const wrapped: Step[] = [];
  const named: Stretch[] = [];
  for (const { side, title, output } of layer.opening) {
    wrapped.push({ side, after: written[otherSide(side)], cpuMs: 0, output, milestones: [] });
    named.push({ from: side, offset: written[side], size: output.length, title, part: "carrier" });
    written[side] += output.length;
  }
  const writes = {
    client: [{ inner: 0, outer: written.client }],
    server: [{ inner: 0, outer: written.server }],
  };
  for (const step of steps) {
    const { side } = step;
    const after = writes[otherSide(side)].find(({ inner }) => inner >= step.after)?.outer as number;
    const output = step.output.length > 0 ? layer.wrap(side, step.output) : step.output;
    const { inner, outer } = writes[side].at(-1) as { inner: number; outer: number };
    const shift = outer + output.length - step.output.length - inner;
    const isHere = ({ from, offset }: Stretch): boolean =>
      from === side && offset >= inner && offset < inner + step.output.length;
    named.push(
      ...stretches.filter(isHere).map((stretch) => ({ ...stretch, offset: stretch.offset + shift })),
    );
    writes[side].push({ inner: inner + step.output.length, outer: outer + output.length });
    wrapped.push({ ...step, after, output });
  }
  return { steps: wrapped, stretches: named };
}

/** Puts a recording on `tcp`, in a WebSocket (`ws`), or in a WebSocket under an outer TLS (`wss`). */
export async function scriptFor({ steps, records }: Recording, carrier: CarrierId = "tcp"): Promise<Script> {
  choiceOption(carrier, "carrier", CARRIERS);
  const stretches = records.map(({ from, offset, bytes, title, part }) => ({
    from,
    offset,
    size: bytes.length,
    title,
    part,
  }));
  const script = carrier === "tcp" ? { steps, stretches } : inside(WEB_SOCKET, { steps, stretches });
  if (carrier !== "wss") {
    return script;
  }
  const layer = await outerTls();
  const secured = inside(layer, script);
  layer.end();
  return secured;
}
