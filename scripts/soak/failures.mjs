// Ways for a connection to fail midway. Each resolves to whether it did fail.
import { randomBytes, randomInt } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { Duplex } from "node:stream";
import { itls } from "./part.mjs";

export const MAX_MESSAGE_SIZE = 64 * 1024;

function socketTo(url) {
  const { hostname, port } = new URL(url);
  return connect({ host: hostname, port: Number(port), noDelay: true }).on("error", () => {});
}

/** Sends bytes, then hangs up or resets. */
async function sendAndLeave(url, bytes) {
  const socket = socketTo(url).resume();
  const closed = new Promise((resolve) => socket.on("close", resolve));
  await once(socket, "connect");
  socket.write(bytes, () => (randomInt(2) ? socket.end() : socket.resetAndDestroy()));
  await closed;
  return true;
}

const cutShort = (bytes) => bytes.subarray(0, randomInt(bytes.length));

/** A TCP stream whose writes pass through `change`, which also gets the socket. */
function tampered(url, change) {
  const socket = socketTo(url);
  const stream = new Duplex({
    read() {},
    write(chunk, _encoding, done) {
      change(Buffer.from(chunk), socket);
      done();
    },
    destroy(error, done) {
      socket.destroy();
      done(error);
    },
  });
  socket.on("data", (chunk) => stream.push(chunk)).on("close", () => stream.destroy());
  return stream;
}

async function fails(connecting, use = () => {}) {
  try {
    const connection = await connecting;
    await use(connection);
    return (await connection.closed).error !== undefined;
  } catch (error) {
    return error instanceof itls.ItlsError;
  }
}

function inMessage(harm) {
  return ({ urls, dial }) => {
    let isArmed = false;
    const stream = tampered(urls.tcp, (chunk, socket) =>
      isArmed ? harm(chunk, socket) : socket.write(chunk),
    );
    return fails(dial(stream), async (connection) => {
      await connection.confirmed;
      isArmed = true;
      await connection.send(new Uint8Array(40_000));
    });
  };
}

const whenConfirmed = (act) => (connection) => connection.confirmed.then(() => act(connection));

/** Each takes `{ urls, url, streamUrl, hello, dial }`. */
export const FAILURES = {
  "half a hello": ({ urls, hello }) => sendAndLeave(urls.tcp, cutShort(hello)),
  "half an HTTP request": ({ urls }) =>
    sendAndLeave(urls.ws, cutShort(Buffer.from("GET / HTTP/1.1\r\nHost: soak\r\nUpgrade: websocket\r\n"))),
  noise: ({ urls }) => sendAndLeave(urls.tcp, randomBytes(randomInt(1, 2000))),
  "given up after the hello": ({ url, dial }) => {
    const stop = new AbortController();
    return fails(dial(url, { signal: stop.signal, tap: () => queueMicrotask(() => stop.abort()) }));
  },
  "a damaged Finished": ({ urls, dial }) => {
    const damage = (chunk, socket) => {
      // Only the flight after the hello starts with an encrypted record.
      if (chunk[0] === 23) chunk[chunk.length - 1] ^= 1;
      socket.write(chunk);
    };
    return fails(dial(tampered(urls.tcp, damage)));
  },
  "another gateway's name": ({ url, dial }) => fails(dial(url, { peer: "other", handshakeTimeoutMs: 500 })),
  "refused by authorize": ({ url, dial }) => fails(dial(url, { alpn: "barred" })),
  "a damaged record": inMessage((chunk, socket) => {
    chunk[chunk.length - 1] ^= 1;
    socket.write(chunk);
  }),
  "cut inside a message": inMessage((chunk, socket) => socket.end(cutShort(chunk))),
  "too large a message": ({ streamUrl, dial }) =>
    fails(
      dial(streamUrl),
      whenConfirmed((connection) => connection.send(new Uint8Array(MAX_MESSAGE_SIZE + 1))),
    ),
  "a handler that throws": ({ url, dial }) =>
    fails(
      dial(url),
      whenConfirmed((connection) => connection.send("throw")),
    ),
  aborted: ({ url, dial }) =>
    fails(
      dial(url),
      whenConfirmed((connection) => connection.abort()),
    ),
};
