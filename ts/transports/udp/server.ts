// A gateway's UDP port: one socket, and a route for each client.
import { createSocket, type Socket } from "node:dgram";
import { once } from "node:events";
import type { DatagramTuning } from "../../connection/carrier.js";
import { ignore } from "../../util/async.js";
import { resolveHost } from "../addresses.js";
import { type Accept, cannotListen, type Port, urlOfAddress } from "../port.js";
import { UdpRouter } from "./router.js";

export interface UdpPortOptions extends DatagramTuning {
  /** 0 picks a free one. */
  port: number;
}

// Datagrams wait here while a pairing is computed. The system may grant less.
const RECEIVE_BUFFER_SIZE = 4 * 2 ** 20;

async function bind(host: string, port: number): Promise<Socket> {
  const { address, family } = await resolveHost(host);
  const socket = createSocket(family === 6 ? "udp6" : "udp4");
  try {
    // Under node:cluster a shared socket would deal one client's datagrams out to several workers.
    await once(socket.bind({ address, port, exclusive: true }), "listening");
  } catch (error) {
    socket.close();
    throw error;
  }
  try {
    socket.setRecvBufferSize(RECEIVE_BUFFER_SIZE);
  } catch {
    // Some systems refuse what they will not grant.
  }
  return socket;
}

export async function listenUdp(
  host: string,
  port: number,
  tuning: DatagramTuning,
  accept: Accept,
): Promise<Port> {
  const socket = await bind(host, port).catch((cause) => Promise.reject(cannotListen(host, port, cause)));
  const router = new UdpRouter(socket, tuning, accept);
  socket.on("error", ignore).on("message", (datagram, from) => router.route(datagram, from));
  return {
    url: urlOfAddress("udp", socket.address()),
    async close() {
      await router.end();
      await once(socket.close(), "close");
    },
  };
}
