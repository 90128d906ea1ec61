// The gateway: sensors publish readings, dashboards subscribe to them, and the web server revokes logins.
import { listen } from "itls/node";

const HISTORY_LENGTH = 40;
const USERS_DOMAIN = "users.example";
const USERS_EPOCH_MS = 3600_000;

/** The handshake has proved the name and its domain, so they can decide what a peer may do. */
function authorize({ name, domain }) {
  if (domain === "plant.example" && name.startsWith("sensor-")) return "publisher";
  if (domain === USERS_DOMAIN && name.startsWith("dashboard-")) return "subscriber";
  if (domain === USERS_DOMAIN && name === "web-server") return "revoker";
  return false;
}

function parseReading(text) {
  try {
    const { label, value, unit, takenAt } = JSON.parse(text);
    const isValid =
      typeof label === "string" && typeof unit === "string" && [value, takenAt].every(Number.isFinite);
    // A sensor whose clock is fast must not make its reading look new for longer than it is.
    return isValid ? { label, value, unit, takenAt: Math.min(takenAt, Date.now()) } : undefined;
  } catch {
    return undefined;
  }
}

/** A tab that closes leaves readings undelivered, which is no fault. Only this program's own errors are logged. */
function onError(error, { source }) {
  if (source !== "connection") console.error(error);
}

/** `users` is the public parameters of the users' authority. */
export async function startGateway({ credential, users, origins, webTransport }) {
  const histories = new Map();
  const subscribers = new Set();

  function publish(reading) {
    const history = histories.get(reading.sender) ?? [];
    histories.set(reading.sender, [...history, reading].slice(-HISTORY_LENGTH));
    // Not awaited, so that a slow dashboard holds nobody up. At maxQueuedBytes it is cut off.
    for (const subscriber of subscribers) subscriber.send(JSON.stringify(reading));
  }

  async function servePublisher(connection) {
    let arrival = "after-handshake";
    for await (const message of connection) {
      const reading = parseReading(message.text());
      if (reading === undefined) return connection.close({ code: 4000, reason: "That is not a reading." });
      // The sender's name comes from the handshake, never from the message.
      publish({ ...reading, sender: connection.peer.name, arrival: message.early ? "early-data" : arrival });
      arrival = "open-connection";
    }
  }

  /** A datagram has no room for a history, so it gets as many sensors' last readings as fit. */
  function historyFor({ reliable, maxMessageSize }) {
    const readings = [...histories.values()].flatMap((history) => (reliable ? history : history.at(-1)));
    const encode = () => JSON.stringify({ now: Date.now(), readings });
    while (!reliable && Buffer.byteLength(encode()) > maxMessageSize) readings.pop();
    return encode();
  }

  async function serveSubscriber(connection) {
    try {
      for await (const message of connection) {
        if (message.data !== "subscribe") {
          return connection.close({ code: 4000, reason: "A dashboard may only subscribe." });
        }
        subscribers.add(connection);
        await message.reply(historyFor(connection));
      }
    } finally {
      subscribers.delete(connection);
    }
  }

  /** Each name is acknowledged when the loop asks for the next, and so only once it is revoked. */
  async function serveRevoker(connection) {
    for await (const message of connection) {
      // It is only ever a user's name, and is revoked until after the last key that it can hold.
      const lastEpoch = Math.floor(Date.now() / USERS_EPOCH_MS) + 2;
      await gateway.revoke({ domain: USERS_DOMAIN, authority: users, name: message.text(), lastEpoch });
    }
  }

  const roles = { publisher: servePublisher, subscriber: serveSubscriber, revoker: serveRevoker };
  const trust = [{ authority: users, domain: USERS_DOMAIN }];
  const gateway = await listen(
    { credential, trust, port: 0, webTransport, origins, authorize, onError, maxQueuedBytes: 2 ** 20 },
    (connection) => roles[connection.context](connection),
  );
  return gateway;
}
