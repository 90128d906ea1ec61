// What someone who records all traffic learns about which device connects.
import { describe, expect, test } from "vitest";
import { Authority } from "../../ts/node.js";
import { newMemory, scene } from "../datagram/scene.js";
import { pair } from "../support/endpoints.js";
import { authority, sensorKey } from "../support/fixtures.js";

const vendor = await Authority.create({ domain: "vendor.example", epochSeconds: 86_400 });
const START = Date.now();
// With this many, a random byte is constant for both devices less than once in 2^50 times.
const CONNECTIONS = 6;
const earlyData = { data: "21.5 C" };

// They differ in name, length and generation, and in how long they wait between connections.
const SENSOR = { credential: sensorKey, waitMs: 1000 };
const PUMP = { credential: await authority.issue("pump-in-the-north-hall", { generation: 3 }), waitMs: 4000 };
const VISITOR = { credential: await vendor.issue("visiting-meter"), waitMs: 4000 };

const resuming = (kind) => ({ resumption: { kinds: [kind] }, earlyData });
const puzzle = (pause, endpoint) => pause.canChallenge === true && (endpoint.challenge(2) ?? true);

const MODES = {
  full: { mode: "full" },
  "yuan-li": { mode: "full", client: { scheme: "yuan-li" } },
  ticket: { mode: "ticket", client: { earlyData } },
  "stateless ticket": { mode: "ticket", client: { earlyData }, server: { tickets: { stateless: true } } },
  "first contact": {
    mode: "first-contact",
    client: { firstContact: true, earlyData },
    server: { firstContact: true, tickets: false },
  },
  compact: { mode: "resumed", client: resuming("compact") },
  "gateway offload": { mode: "resumed", client: resuming("gateway-offload") },
  "lost state": { mode: "full", client: resuming("compact"), forgets: true },
};
const BETWEEN_AUTHORITIES = [
  "full",
  "ticket",
  "stateless ticket",
  "compact",
  "gateway offload",
  "lost state",
];

// Each makes one connection, and returns its client and all its bytes.
const CARRIERS = {
  streams(client, server, memory) {
    const link = pair({ ...client, ticket: memory.ticket }, server, memory.stored).run();
    memory.ticket = link.of("client", "ticket")[0]?.state;
    return [link.client, link.flights];
  },
  datagrams(client, server, memory, answer) {
    const run = scene({ client, server, memory, answer }).run(5000);
    return [run.client, run.sent];
  },
};

function capture(connect, { mode, client, server, forgets, answer }, { credential, waitMs }, more) {
  const memory = newMemory();
  const peer = { name: "gateway", authority: authority.params };
  // The first connection only leaves its ticket.
  return Array.from({ length: 1 + CONNECTIONS }, (_, count) => {
    const now = () => START + count * waitMs;
    if (forgets) memory.stored.clear();
    const [endpoint, flights] = connect(
      { credential, peer, now, ...client, ...more },
      { trust: [vendor.params], now, ...server },
      memory,
      answer,
    );
    expect(count === 0 ? mode : endpoint.handshake.mode).toBe(mode);
    return Buffer.concat(flights.map(({ bytes }) => bytes));
  }).slice(1);
}

/** All that tells two devices apart in their captures. */
function tells(connect, mode, devices, more = {}) {
  const captures = devices.map((device) => capture(connect, mode, device, more));
  const all = captures.flat();
  const constantAt = ([first, ...rest], at) =>
    rest.every((bytes) => bytes[at] === first[at]) ? first[at] : undefined;
  const differs = (at) => {
    const [one, other] = captures.map((each) => constantAt(each, at));
    return one !== undefined && other !== undefined && one !== other;
  };
  return {
    names: devices
      .map(({ credential }) => credential.name)
      .filter((name) => all.some((bytes) => bytes.includes(name))),
    sizes: new Set(all.map(({ length }) => length)).size,
    offsets: [...all[0].keys()].filter(differs),
  };
}

const NOTHING = { names: [], sizes: 1, offsets: [] };

describe.each(Object.keys(CARRIERS))("on %s", (carrier) => {
  const connect = CARRIERS[carrier];

  test.each(Object.keys(MODES))("nothing tells two devices apart: %s", (name) => {
    expect(tells(connect, MODES[name], [SENSOR, PUMP])).toEqual(NOTHING);
  });

  test.each(BETWEEN_AUTHORITIES)("nor two of different authorities: %s", (name) => {
    expect(tells(connect, MODES[name], [SENSOR, VISITOR])).toEqual(NOTHING);
  });

  test("with hideName: false, the same search finds the names, their sizes and their bytes", () => {
    const { names, sizes, offsets } = tells(connect, MODES.full, [SENSOR, PUMP], { hideName: false });
    expect([names.length, sizes, offsets.length > 0]).toEqual([2, 2, true]);
  });
});

test("a puzzle's cookie tells nothing either", () => {
  const atOneTime = [SENSOR, { ...PUMP, waitMs: SENSOR.waitMs }];
  expect(tells(CARRIERS.datagrams, { mode: "full", answer: puzzle }, atOneTime)).toEqual(NOTHING);
});
