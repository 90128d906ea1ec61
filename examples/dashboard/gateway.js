// The gateway: sensors publish readings, and dashboards subscribe to them.
import { listen } from "itls/node";

const HISTORY_LENGTH = 40;

/** The handshake has proved the name and its domain, so they can decide what a peer may do. */
function authorize({ name, domain }) {
  if (domain !== "plant.example") return false;
  if (name.startsWith("sensor-")) return "publisher";
  if (name.startsWith("dashboard-")) return "subscriber";
  return false;
}

function parseReading(text) {
  try {
    const { label, value, unit } = JSON.parse(text);
    const isValid = typeof label === "string" && Number.isFinite(value) && typeof unit === "string";
    return isValid ? { label, value, unit } : undefined;
  } catch {
    return undefined;
  }
}

export function startGateway({ credential, httpServer, origins, webTransport }) {
  const histories = new Map();
  const subscribers = new Set();

  function publish(reading) {
    const history = histories.get(reading.sender) ?? [];
    histories.set(reading.sender, [...history, reading].slice(-HISTORY_LENGTH));
    // Not awaited, so that a slow dashboard holds nobody up. At maxQueuedBytes it is cut off.
    for (const subscriber of subscribers) subscriber.send(JSON.stringify([reading]));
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

  async function serveSubscriber(connection) {
    try {
      for await (const message of connection) {
        if (message.data !== "subscribe") {
          return connection.close({ code: 4000, reason: "A dashboard may only subscribe." });
        }
        subscribers.add(connection);
        await connection.send(JSON.stringify([...histories.values()].flat()));
      }
    } finally {
      subscribers.delete(connection);
    }
  }

  return listen(
    { credential, httpServer, webTransport, origins, path: "/gateway", authorize, maxQueuedBytes: 2 ** 20 },
    (connection) => (connection.context === "publisher" ? servePublisher : serveSubscriber)(connection),
  );
}
