// Carriers for a real client and gateway, joined by the lab's link and driven by timers that a test can fake.
import { DatagramLink, Path } from "../../ts/lab/link.js";
import { otherSide } from "../../ts/lab/sides.js";
import { TcpSocket } from "../../ts/lab/tcp.js";
import { asOnUdp } from "../../ts/lab/udp.js";
import { deferred } from "../../ts/util/async.js";

const clock = {
  get nowMs() {
    return performance.now();
  },
  at(atMs, action) {
    const timer = setTimeout(action, Math.ceil(atMs - performance.now()));
    return () => clearTimeout(timer);
  },
};

/** Keeps what happens before the carrier is started. */
function newCarrier(members) {
  const started = deferred();
  const nothing = () => {};
  return {
    writable: true,
    start: started.resolve,
    tell: (event, ...values) => started.promise.then((sink) => sink[event](...values)),
    pause: nothing,
    resume: nothing,
    close: nothing,
    abort: nothing,
    ...members,
  };
}

/** The model has no tear-down, so a carrier that is closed is gone once its peer has all that it wrote. */
export function tcpCarriers(link, seed) {
  const accepted = deferred();
  const ends = {};
  for (const side of ["client", "server"]) {
    const end = newCarrier({
      name: "tcp",
      writable: false,
      written: Buffer.alloc(0),
      arrived: 0,
      write(bytes) {
        end.written = Buffer.concat([end.written, bytes]);
        end.socket.write(bytes.length);
      },
      close() {
        end.isClosed = true;
        if (end.arrived === end.written.length) end.tell("gone");
      },
    });
    end.socket = new TcpSocket(side, clock, new Path(link, clock, seed, side), link.mtu, {
      connected() {
        end.writable = true;
        side === "client" ? end.tell("drain") : accepted.resolve(end);
      },
      received(upTo) {
        const peer = ends[otherSide(side)];
        end.tell("data", new Uint8Array(peer.written.subarray(peer.arrived, upTo)));
        peer.arrived = upTo;
        if (peer.isClosed) peer.close();
      },
      sent() {},
    });
    ends[side] = end;
  }
  ends.client.socket.peer = ends.server.socket;
  ends.server.socket.peer = ends.client.socket;
  ends.client.socket.connect();
  return { client: ends.client, accepted: accepted.promise };
}

/** The last two arguments are each side's `mtu` and `rttMs`, if it was given them. */
export function udpCarriers(link, seed, clientTuning, serverTuning) {
  const accepted = deferred();
  const udp = new DatagramLink(link, clock, seed);
  const ends = {};
  for (const [side, tuning] of Object.entries({ client: clientTuning, server: serverTuning })) {
    ends[side] = newCarrier({
      name: "udp",
      path: { options: asOnUdp({ ...tuning })[side] },
      write: (bytes) =>
        udp.send(side, bytes, (datagram) => {
          accepted.resolve(ends.server);
          ends[otherSide(side)].tell("data", datagram);
        }),
    });
  }
  return { client: ends.client, accepted: accepted.promise };
}
