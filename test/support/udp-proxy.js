// UDP on loopback, closed when its test ends.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { onTestFinished } from "vitest";

export async function udpSocket() {
  const socket = createSocket({ type: "udp4", recvBufferSize: 2 ** 20 });
  await once(socket.bind(0, "127.0.0.1"), "listening");
  onTestFinished(() => socket.close());
  return socket;
}

export function withPort(url, socket) {
  return Object.assign(new URL(url), { port: socket.address().port }).href;
}

/**
 * A NAT in front of `url`, for one client at a time. `seen` has every datagram, and `proxy.relay(datagram,
 * direction, forward)` may drop, hold or repeat it. After `rebind()` the gateway sees another source port, and the
 * old one leads nowhere.
 */
export async function startUdpProxy(url, relay = (datagram, _direction, forward) => forward(datagram)) {
  const gatewayPort = Number(new URL(url).port);
  const near = await udpSocket();
  let [far, client, isOver] = [];
  onTestFinished(() => {
    isOver = true;
  });
  const pass = (datagram, direction, socket, port) => {
    proxy.seen[direction].push(datagram);
    proxy.relay(datagram, direction, (bytes) => isOver || socket.send(bytes, port, "127.0.0.1"));
  };
  const proxy = {
    url: withPort(url, near),
    /** As if from the client, or to it. */
    inject: (bytes, direction) =>
      direction === "up"
        ? far.send(bytes, gatewayPort, "127.0.0.1")
        : near.send(bytes, client.port, "127.0.0.1"),
    seen: { up: [], down: [] },
    relay,
    async rebind() {
      const socket = await udpSocket();
      socket.on("message", (datagram) => socket === far && pass(datagram, "down", near, client.port));
      far = socket;
    },
  };
  await proxy.rebind();
  near.on("message", (datagram, from) => {
    client = from;
    pass(datagram, "up", far, gatewayPort);
  });
  return proxy;
}

/** A relay for the proxy: it loses this share of datagrams, and repeats and delays a tenth each. */
export function lossy(loss, random) {
  return (datagram, _direction, forward) => {
    const copies = random() < loss ? 0 : 1 + Number(random() < 0.1);
    for (let copy = 0; copy < copies; copy++) setTimeout(forward, random() < 0.1 ? 20 : 0, datagram);
  };
}
