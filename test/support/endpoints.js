// Two sans-IO Endpoints, joined by hand.
import { Endpoint } from "../../ts/node.js";
import { gatewayKey, sensorKey } from "./fixtures.js";

const SEALING_KEY = crypto.getRandomValues(new Uint8Array(36));

/** `tickets` is the server's store. Flights, and each side's events, are kept for the test to read. */
export function pair(clientOptions = {}, serverOptions = {}, tickets = new Map()) {
  const client = Endpoint.client({ credential: sensorKey, peer: "gateway", ...clientOptions });
  const server = Endpoint.server({ credential: gatewayKey, sealingKeys: [SEALING_KEY], ...serverOptions });
  const events = { client: [], server: [] };
  const flights = [];

  function dispatch(endpoint) {
    for (let batch = endpoint.takeEvents(); batch.length > 0; batch = endpoint.takeEvents()) {
      for (const event of batch) {
        events[endpoint.role].push(event);
        const id = event.id?.join();
        if (event.type === "ticket" && endpoint === server) {
          tickets.set(id, event.state);
        } else if (event.type === "pause") {
          endpoint.proceed(tickets.get(id));
          tickets.delete(id);
        }
      }
    }
  }

  function move(from, to) {
    dispatch(from);
    const bytes = from.takeOutput();
    if (bytes !== undefined) {
      flights.push({ from: from.role, bytes });
      to.receive(bytes);
      dispatch(to);
    }
    return bytes !== undefined;
  }

  const link = {
    client,
    server,
    flights,
    tickets,
    of: (role, type) => events[role].filter((event) => event.type === type),
    error: (role) => link.of(role, "error")[0]?.error,
    delivered: (role) => link.of(role, "message").map(({ message }) => message.data),
    run() {
      while (move(client, server) | move(server, client)) {}
      return link;
    },
  };
  return link;
}
