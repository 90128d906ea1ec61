// The Endpoint CPU, bytes and stored state of each kind of resumption, beside a full handshake. The contenders
// take turns, so that a change in the machine's speed touches all alike.
import { Authority, Endpoint, nodeAead } from "../../dist/node.js";
import { percentile, printTable } from "./report.mjs";

const WARM_UP = 20;
const ROUNDS = 200;
const KINDS = ["compact", "gateway-offload", "client-offload"];

const newKeys = () => [crypto.getRandomValues(new Uint8Array(36))];
const hex = (bytes) => Buffer.from(bytes).toString("hex");
const sum = (sizes) => sizes.reduce((total, size) => total + size, 0);

/** Returns a function that makes one connection, from the hello through the close, and measures it. */
function contender({ sensor, gateway }, kind) {
  const clientKeys = kind === "client-offload" ? newKeys() : [];
  const common = {
    client: { credential: sensor, peer: "gateway", sealingKeys: clientKeys },
    server: { credential: gateway, sealingKeys: newKeys() },
  };
  const stored = new Map();
  let ticket;

  function react(endpoint, event) {
    if (event.type === "pause") {
      endpoint.proceed(event.id && stored.get(hex(event.id)));
      if (event.question === "take-ticket") stored.delete(hex(event.id));
      // A chain's id, and its counter.
      if (event.question === "spend") stored.set(hex(event.id), new Uint8Array(4));
    } else if (event.type === "ticket" && kind !== undefined) {
      if (endpoint.role === "server") stored.set(hex(event.id), event.state);
      else ticket = event.lifetimeSeconds > 0 ? event.state : undefined;
    } else if (event.type === (endpoint.role === "client" ? "confirmed" : "close")) {
      endpoint.close();
    } else if (event.type === "error") {
      throw event.error;
    }
  }

  return () => {
    const ms = { client: 0, server: 0 };
    const timed = (role, action) => {
      const start = performance.now();
      const result = action();
      ms[role] += performance.now() - start;
      return result;
    };
    const resumption = kind !== undefined && { kinds: [kind] };
    const client = timed("client", () =>
      Endpoint.client({ ...common.client, aead: nodeAead, resumption, ticket }),
    );
    // The full handshake issues no ticket, which would make it look dearer.
    const server = timed("server", () =>
      Endpoint.server({ ...common.server, aead: nodeAead, tickets: kind !== undefined }),
    );
    const flights = [];
    for (
      let [endpoint, other, input] = [client, server];
      flights.length === 0 || input;
      [endpoint, other] = [other, endpoint]
    ) {
      input = timed(endpoint.role, () => {
        if (input) endpoint.receive(input);
        for (let events = endpoint.takeEvents(); events.length > 0; events = endpoint.takeEvents()) {
          for (const event of events) react(endpoint, event);
        }
        return endpoint.takeOutput();
      });
      flights.push(input?.length ?? 0);
    }
    return {
      ...ms,
      mode: client.handshake.mode,
      bytes: sum(flights),
      clientState: (ticket?.length ?? 0) + sum(clientKeys.map(({ length }) => length)),
      gatewayState: sum([...stored].map(([id, state]) => id.length / 2 + state.length)),
    };
  };
}

export async function run() {
  const authority = await Authority.create({ domain: "plant.example" });
  const keys = {
    sensor: await authority.issue("sensor-17"),
    gateway: await authority.issue("gateway", { role: "server" }),
  };
  const contenders = [undefined, ...KINDS].map((kind) => ({
    kind,
    connect: contender(keys, kind),
    runs: [],
  }));
  for (let round = -WARM_UP; round < ROUNDS; round++) {
    for (const { kind, connect, runs } of contenders) {
      const result = connect();
      if (round < 0) continue;
      if (result.mode !== (kind ? "resumed" : "full"))
        throw new Error(`${kind} gave the mode ${result.mode}`);
      runs.push(result);
    }
  }
  const median = ({ runs }, pick) => percentile(runs.map(pick), 50);
  const both = ({ client, server }) => client + server;
  printTable(
    contenders.map((each) => ({
      handshake: each.kind ?? "full",
      "client, ms": median(each, ({ client }) => client).toFixed(2),
      "gateway, ms": median(each, ({ server }) => server).toFixed(2),
      "CPU saved": `${(100 * (1 - median(each, both) / median(contenders[0], both))).toFixed(1)}%`,
      "bytes, with the close": each.runs[0].bytes,
      "client keeps, bytes": each.runs[0].clientState,
      "gateway keeps, bytes": each.runs[0].gatewayState,
    })),
  );
}
