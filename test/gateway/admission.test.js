import { once } from "node:events";
import { connect as connectTcp } from "node:net";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { createGatewayFor } from "../../ts/api.js";
import { Backoff } from "../../ts/client/backoff.js";
import { Admission } from "../../ts/gateway/admission.js";
import { createClient, Endpoint, MemoryStore } from "../../ts/node.js";
import { adopt } from "../../ts/transports/adopt.js";
import { listenTcp } from "../../ts/transports/tcp/sockets.js";
import { dial, echo, failure, gatewayKey, sensorKey, storeWithTicket } from "../support/fixtures.js";

const nextTurn = () => new Promise((resolve) => setImmediate(resolve));

// On a clock that only the test moves. A handshake takes 5 ms unless it says otherwise, so capacity is 200 a second.
describe("the decisions", () => {
  beforeEach(() => void vi.useFakeTimers({ toFake: ["performance"] }));
  afterEach(() => vi.useRealTimers());

  function start(options = {}, platform = {}) {
    const admission = new Admission({ nextTurn, ...platform }, options, { handshakeTimeoutMs: 15_000 });
    const turns = [];
    // What is left in the queue would go on moving the next test's clock.
    onTestFinished(() => {
      for (const turn of turns) turn?.abandon();
    });
    const work = ({ proof = "none", solvedDifficulty = 0, demanded = 0, costMs = 5, onRun } = {}) => {
      const proceed = () => {
        vi.advanceTimersByTime(costMs);
        onRun?.();
      };
      const turn = admission.work({ proceed, takeJob() {} }, { proof, solvedDifficulty }, demanded);
      turns.push(turn);
      return turn;
    };
    const queue = (count, claim) => Array.from({ length: count }, () => work(claim));
    /** Ends each turn when its work is done, and lists the difficulties that were due meanwhile. */
    async function serve(turns, end) {
      const seen = new Set();
      for (const [index, turn] of turns.entries()) {
        await turn.done;
        end(turn, index);
        seen.add(admission.difficultyFor());
      }
      return [...seen];
    }
    return { admission, work, queue, serve };
  }

  test("a fleet that comes all at once gets no puzzle", async () => {
    const { admission, queue, serve } = start();
    const turns = queue(1000);
    expect(admission.retryAfter()).toBe(0);
    expect(await serve(turns, (turn, index) => turn.proved(`device-${index}`))).toEqual([0]);
  });

  test("a fleet that needs two seconds for each proof is taken for a flood only until those come", async () => {
    const { queue, serve } = start({ maxQueuedHandshakes: 2000 });
    const turns = queue(1500);
    const prove = (turn) => turns[turns.indexOf(turn) - 400]?.proved(`device-${turns.indexOf(turn)}`);
    expect(Math.max(...(await serve(turns.slice(0, 1300), prove)))).toBe(17);
    expect(await serve(turns.slice(1300), prove)).toEqual([0]);
  });

  test.each([
    ["fail", 8, (turn) => turn.abandon()],
    ["prove one name again and again", 9, (turn) => turn.proved("stolen")],
    ["stay silent", 210, () => {}],
  ])("a queue of handshakes that %s is a flood within %i of them", async (_what, count, end) => {
    const { admission, queue, serve } = start();
    const turns = queue(400);
    expect(admission.difficultyFor()).toBe(0);
    await serve(turns.slice(0, count), end);
    expect(admission.difficultyFor()).toBeGreaterThanOrEqual(15);
  });

  test("a gateway so swamped that it does four handshakes a second sees a flood too", async () => {
    const { admission, queue, serve } = start();
    await serve(queue(400, { costMs: 250 }).slice(0, 4), (turn) => turn.abandon());
    expect(admission.difficultyFor()).toBe(15);
  });

  test("it asks for a thread as soon as many are waiting", () => {
    const grow = vi.fn();
    const { queue } = start({}, { newThreads: () => ({ size: 0, fullSize: 2, grow }) });
    queue(16);
    expect(grow).not.toHaveBeenCalled();
    queue(1);
    expect(grow).toHaveBeenCalled();
  });

  test.each([
    [5, 100],
    [20, 25],
  ])("at %i ms a handshake, it takes %i wasted ones a second to bring puzzles", async (costMs, expected) => {
    const { admission, work, queue, serve } = start();
    await serve(queue(300, { costMs }), (turn, index) => turn.proved(`device-${index}`));
    vi.advanceTimersByTime(1000);
    let wasted = 0;
    for (; admission.difficultyFor() === 0; wasted++) {
      await serve([work({ costMs })], (turn) => turn.abandon());
    }
    expect(wasted - expected).toBeOneOf([0, 1]);
  });

  test("a flood that solves its puzzles raises their price, which falls when it ends", async () => {
    const { admission, queue, serve } = start();
    const turns = queue(500, { proof: "ticket-or-puzzle", solvedDifficulty: 15, demanded: 15 });
    expect(Math.max(...(await serve(turns, (turn) => turn.abandon())))).toBe(19);
    vi.advanceTimersByTime(1000);
    expect(admission.difficultyFor()).toBe(15);
    vi.advanceTimersByTime(3000);
    expect(admission.difficultyFor()).toBe(0);
  });

  test("a flood that does not solve gets no free handshakes, and does not raise the price", () => {
    const { admission, work } = start();
    for (let i = 0; i < 500; i++) {
      admission.noteChallenge();
      work({ proof: "psk", demanded: 15, costMs: 0 });
    }
    expect(admission.difficultyFor()).toBe(0);
    for (let i = 0; i < 500; i++) {
      admission.noteChallenge();
    }
    expect(admission.difficultyFor()).toBe(15);
    vi.advanceTimersByTime(3000);
    expect(admission.difficultyFor()).toBe(0);
  });

  test("a threshold counts all costly work in a sliding window, and difficulty is capped", async () => {
    const { admission, work, queue } = start({ puzzles: { threshold: 2, maxDifficulty: 18 } });
    const finish = (count, proof) => Promise.all(queue(count, { proof, costMs: 0 }).map(({ done }) => done));
    work({ proof: "psk", costMs: 0 });
    await finish(1, "none");
    expect(admission.difficultyFor()).toBe(0);
    vi.advanceTimersByTime(600);
    await finish(3, "ticket-or-puzzle");
    expect(admission.difficultyFor()).toBe(17);
    vi.advanceTimersByTime(400);
    expect(admission.difficultyFor()).toBe(16);
    await finish(60, "ticket-or-puzzle");
    expect(admission.difficultyFor()).toBe(18);
    vi.advanceTimersByTime(1000);
    expect(admission.difficultyFor()).toBe(0);
  });

  test("unpaid hellos do not raise the price, and hoarded solutions do not go first", async () => {
    const { admission, work } = start({ puzzles: { threshold: 4, windowMs: 60_000 } });
    const order = [];
    const ask = (name, proof, solvedDifficulty) =>
      work({ proof, solvedDifficulty, demanded: 20, costMs: 0, onRun: () => order.push(name) }).done;
    await Promise.all(Array.from({ length: 50 }, () => ask("unpaid", "none", 0)));
    expect(admission.difficultyFor()).toBe(0);
    await Promise.all([
      ask("unpaid", "none", 0),
      ask("hoarded", "ticket-or-puzzle", 15),
      ask("paid", "ticket-or-puzzle", 19),
    ]);
    expect(order.slice(-3)).toEqual(["paid", "hoarded", "unpaid"]);
  });

  test("those who would wait too long are told to come back, as fast as they can be served", () => {
    const { admission, queue } = start({ maxQueuedHandshakes: 10_000 });
    const turns = queue(1490);
    expect(admission.retryAfter()).toBe(0);
    turns.push(...queue(110));
    const told = Array.from({ length: 20_000 }, () => admission.retryAfter());
    const countOf = (seconds) => told.filter((each) => each === seconds).length;
    expect([told[0], told.at(-1)]).toEqual([4, 60]);
    expect([countOf(5), countOf(30)]).toEqual([expect.closeTo(200, -1), expect.closeTo(200, -1)]);
    for (const turn of turns) turn.abandon();
    expect(admission.retryAfter()).toBe(0);
  });

  test("a client keeps to the advice, within its own bounds", () => {
    const delay = (advisedMs) => new Backoff({ minMs: 100, maxMs: 20_000 }).next(advisedMs);
    expect([delay(8000), delay(60_000)].map((ms) => Math.ceil((ms - 0.5) / 1000))).toEqual([
      expect.toBeOneOf([7, 8]),
      expect.toBeOneOf([19, 20]),
    ]);
    expect(delay(undefined)).toBeLessThanOrEqual(100);
  });
});

describe("a gateway whose queue does not move", () => {
  /** After `hold`, the rest that follows the next handshake lasts until `release`. */
  async function start(options) {
    let [held, release] = [];
    const platform = { adopt, newStore: () => new MemoryStore(), nextTurn: () => held ?? nextTurn() };
    const seen = [];
    const gateway = createGatewayFor(platform)(
      { credential: gatewayKey, observe: (event) => seen.push(event), ...options },
      echo,
    );
    await gateway.ready;
    const port = await listenTcp("127.0.0.1", 0, (stream) => gateway.accept(stream));
    onTestFinished(() => Promise.all([gateway.close({ timeoutMs: 200 }), port.close()]));
    async function hold() {
      held = new Promise((resolve) => {
        release = resolve;
      });
      await (await dial(port.url)).close();
    }
    return { url: port.url, seen, hold, release: () => release() };
  }

  /** Resolves once the gateway has read a hello from it. */
  async function sendHello(url, hellos) {
    const before = hellos.length;
    const client = Endpoint.client({ credential: sensorKey, peer: "gateway" });
    const socket = connectTcp(new URL(url).port, "127.0.0.1").resume();
    onTestFinished(() => void socket.destroy());
    socket.write(client.takeOutput());
    client.destroy();
    await vi.waitFor(() => expect(hellos.length).toBe(before + 1), 10_000);
    return socket;
  }

  const collect = (list, wanted) => (trace) => trace.name === wanted && list.push(trace);

  test("does no work for a client that has left", async () => {
    const [hellos, replies] = [[], []];
    const trace = (each) => collect(hellos, "ClientHello")(each) || collect(replies, "ServerHello")(each);
    const { url, seen, hold, release } = await start({ trace });
    await hold();
    const [leaving, staying] = [await sendHello(url, hellos), await sendHello(url, hellos)];
    await once(leaving.end("an alert, which the gateway has not read"), "close");
    await vi.waitFor(() => expect(seen.at(-1).error?.message).toMatch(/client left/), 10_000);
    release();
    await once(staying, "data");
    expect(replies).toHaveLength(2);
  });

  test("says when to come back, except to the holder of a ticket, and createClient does so", async () => {
    const hellos = [];
    const { url, seen, hold, release } = await start({
      maxQueuedHandshakes: 1,
      trace: collect(hellos, "ClientHello"),
    });
    const store = await storeWithTicket(url);
    await hold();
    await sendHello(url, hellos);
    const error = await failure(dial(url));
    expect(error).toMatchObject({ code: "overloaded", retryable: true });
    expect(error.retryAfterMs).toBeGreaterThanOrEqual(1000);
    expect(seen).toContainEqual({ type: "busy", retryAfterMs: error.retryAfterMs });

    const next = vi.spyOn(Backoff.prototype, "next");
    onTestFinished(() => next.mockRestore());
    const client = createClient(url, { credential: sensorKey, peer: "gateway", store: new MemoryStore() });
    const waiting = await new Promise((resolve) =>
      client.on("state", (change) => change.error && resolve(change)),
    );
    expect(next.mock.calls[0]).toEqual([waiting.error.retryAfterMs]);
    await client.close();

    const before = hellos.length;
    const withTicket = dial(url, { store, earlyData: { data: "x" } });
    await vi.waitFor(() => expect(hellos.length).toBeGreaterThan(before), 10_000);
    release();
    expect((await withTicket).handshake.mode).toBe("ticket");
  });
});
