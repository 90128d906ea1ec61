// One seeded schedule: a real client and real gateways, a run of messages each way, and things that go wrong.
import { createClientFor, createGatewayFor } from "../../../ts/api.js";
import { Endpoint } from "../../../ts/endpoint/endpoint.js";
import { Authority } from "../../../ts/keys/authority.js";
import { MemoryStore } from "../../../ts/stores/memory.js";
import { inVirtualTime, seededRandom, sleep } from "./clock.js";
import { Path, platform, viewOf } from "./network.js";

// A gateway loads this module, and virtual time would run on while it did.
await Endpoint.load({ postQuantum: true });

const [createClient, createGateway] = [createClientFor(platform), createGatewayFor(platform)];
const EPOCH_MS = 3_600_000;
const START_MS = 500_000 * EPOCH_MS;
const BUSY_MS = 6000;
const authority = await Authority.create({ domain: "plant.example", epochSeconds: EPOCH_MS / 1000 });
const issue = (name, role) => authority.issue(name, { role, validFor: "2h", now: () => START_MS });
const [gatewayKey, sensorKey] = [await issue("gateway", "server"), await issue("sensor-17", "client")];
const COMMON = { clockToleranceSeconds: 2, resumption: true, onWarning() {} };

export const FAULTS = [
  "cut",
  "cut-at-byte",
  "half-open",
  "restart",
  "crash",
  "client-restart",
  "client-crash",
  "throw",
];

/** A payload's label is its text up to the padding. */
const labelOf = (data) => data.split(" ", 1)[0];

class Schedule {
  /** What happened, for `checkPromise`. */
  log = {
    faults: new Set(),
    sent: [],
    deliveries: [],
    handled: new Set(),
    told: new Set(),
    flushes: [],
    answers: [],
  };
  #random;
  #gateways = [];
  #client;
  #paths = [];
  #sharedStore;
  #outbox;
  #tickets = new MemoryStore();
  #pending = [];
  #nextCutAt = Infinity;
  #throwsLeft = 0;

  constructor(random) {
    this.#random = random;
    this.log.hasStore = random() < 0.5;
    this.log.gateways = this.log.hasStore && random() < 0.7 ? 2 : 1;
    this.#sharedStore = this.log.hasStore ? new MemoryStore({ shared: true }) : undefined;
    this.#outbox = random() < 0.35 ? new MemoryStore() : undefined;
    this.endsEpoch = random() < 0.2;
    this.slowestMs = this.#pick([0, 5, 100, 700, 2500]);
    this.hasEarlyData = random() < 0.3;
    this.hasLargeMessages = random() < 0.01;
  }

  async run() {
    this.#gateways = await Promise.all(Array.from({ length: this.log.gateways }, () => this.#startGateway()));
    this.#client = this.#startClient();
    await Promise.all([this.#sendAll(), this.#disturb()]);
    this.#nextCutAt = Infinity;
    for (const path of this.#paths) path.bytesLeft = Infinity;
    await this.#client.flush().catch((error) => this.#tell(error));
    await Promise.all(this.#pending);
    await sleep(1000);
    await this.#client.close().catch((error) => this.#tell(error));
    await Promise.all(this.#gateways.map(({ gateway }) => gateway.close()));
    await Promise.all(this.#pending);
    // Handlers of the schedule's own may still be asleep.
    await sleep(this.slowestMs + 100);
    for (const store of [this.#sharedStore, this.#tickets]) store?.clear();
  }

  #pick(choices) {
    return choices[Math.floor(this.#random() * choices.length)];
  }

  #tell(error) {
    for (const { data } of error?.undelivered ?? []) this.log.told.add(labelOf(data));
  }

  #note(direction, process, message) {
    const { id, redelivered } = message;
    this.log.deliveries.push({ direction, label: labelOf(message.text()), id, redelivered, process });
  }

  async #startGateway() {
    const process = { isDead: false };
    const store = this.#sharedStore && viewOf(this.#sharedStore, process, () => this.#random() * 8);
    const options = { ...COMMON, credential: gatewayKey, store, onError: (error) => this.#tell(error) };
    process.gateway = createGateway(options, async (connection) => {
      for await (const message of connection) {
        if (process.isDead) return;
        if (message.data !== "hello") await this.#handle(message, connection, process);
      }
    });
    await process.gateway.ready;
    return process;
  }

  async #handle(message, connection, process) {
    const label = labelOf(message.text());
    this.#note("up", process, message);
    await sleep(this.#random() ** 3 * this.slowestMs);
    if (this.#throwsLeft > 0 && this.#throwsLeft--) throw new Error("The database is down.");
    if (process.isDead) return;
    this.log.handled.add(label);
    if (message.isRequest) {
      await message.reply(`answer-to-${label}`);
    } else if (this.#random() < 0.6) {
      const entry = { direction: "down", label: `down-${this.log.sent.length}`, process };
      this.log.sent.push(entry);
      await connection.send(entry.label).catch((error) => {
        this.log.told.add(entry.label);
        throw error;
      });
    }
  }

  #dial(process) {
    const { gateway } = this.#pick(this.#gateways);
    const path = new Path(1 + this.#random() * 40);
    if (process.isDead) throw new Error("The process is dead.");
    [path.bytesLeft, this.#nextCutAt] = [this.#nextCutAt, Infinity];
    this.#paths.push(Object.assign(path, { server: gateway }));
    gateway.accept(path.gateway);
    return path.client;
  }

  #startClient() {
    const process = { isDead: false };
    const client = createClient(() => this.#dial(process), {
      ...COMMON,
      credential: sensorKey,
      peer: "gateway",
      store: this.#tickets,
      outbox: this.#outbox && viewOf(this.#outbox, process, () => this.#random() * 3),
      earlyData: this.hasEarlyData ? { data: "hello" } : undefined,
      backoff: { minMs: 20, maxMs: 400 },
      onWarning: ({ error }) => process.isDead || this.#tell(error),
    });
    const read = async () => {
      for await (const message of client) {
        if (process.isDead) return;
        this.#note("down", process, message);
        await sleep(this.#random() ** 3 * 100);
      }
    };
    read().catch(() => {});
    return Object.assign(client, { process });
  }

  async #sendAll() {
    const count = 4 + Math.floor(this.#random() * 12);
    for (let i = 0; i < count; i++) {
      await sleep((this.#random() ** 2 * 3 * BUSY_MS) / count);
      this.#sendOne(`up-${i}`);
      if (this.#random() < 0.15) this.#flush();
    }
  }

  #sendOne(label) {
    const [client, kind] = [this.#client, this.#pick(["send", "send", "send", "request", "once"])];
    const entry = { direction: "up", label, kind, process: client.process };
    const data = this.hasLargeMessages ? label.padEnd(1_500_000) : label;
    const told = () => void this.log.told.add(label);
    this.log.sent.push(entry);
    if (kind === "request") {
      const answered = (answer) => this.log.answers.push([label, answer.data]);
      this.#pending.push(client.request(data, { timeoutMs: 500_000 }).then(answered, told));
    } else {
      const accepted = () => Object.assign(entry, { isAccepted: !client.process.isDead });
      this.#pending.push(client.send(data, { redeliver: kind === "send" }).then(accepted, told));
    }
  }

  #flush() {
    const { process } = this.#client;
    const before = this.log.sent.filter((entry) => entry.direction === "up" && entry.process === process);
    const isSettled = ({ label }) => this.log.handled.has(label) || this.log.told.has(label);
    const check = () => process.isDead || this.log.flushes.push(before.filter((entry) => !isSettled(entry)));
    this.#pending.push(this.#client.flush().then(check, (error) => process.isDead || this.#tell(error)));
  }

  async #disturb() {
    const kinds = Array.from({ length: 1 + Math.floor(this.#random() * 2) }, () => this.#pick(FAULTS));
    for (let left = 1 + Math.floor(this.#random() * 4); left > 0; left--) {
      await sleep(this.#random() * BUSY_MS * 0.4);
      const fault = this.#pick(kinds);
      this.log.faults.add(fault === "client-crash" && this.#outbox === undefined ? "cut" : fault);
      await this.#cause(fault);
    }
  }

  async #cause(fault) {
    const live = this.#paths.filter(({ isCut }) => !isCut);
    const at = Math.floor(this.#random() * this.#gateways.length);
    if (fault === "restart" || fault === "crash") {
      const old = this.#gateways[at];
      old.isDead = fault === "crash";
      for (const path of live) if (old.isDead && path.server === old.gateway) path.cut();
      const closed = old.gateway.close();
      await (old.isDead ? this.#pending.push(closed) : closed);
      this.#gateways[at] = await this.#startGateway();
    } else if (fault === "client-restart" || (fault === "client-crash" && this.#outbox !== undefined)) {
      const old = this.#client;
      old.process.isDead = fault === "client-crash";
      for (const path of old.process.isDead ? live : []) path.cut();
      const closed = old.close().catch((error) => old.process.isDead || this.#tell(error));
      await (old.process.isDead ? this.#pending.push(closed) : closed);
      this.#client = this.#startClient();
    } else if (fault === "throw") {
      this.#throwsLeft++;
    } else if (fault === "cut-at-byte") {
      for (const path of live) path.bytesLeft = 1 + Math.floor(this.#random() * 150);
      this.#nextCutAt = 1 + Math.floor(this.#random() * 900);
    } else {
      for (const path of live) {
        path.noticedBy =
          fault === "half-open" ? [this.#pick(["client", "client", "gateway"])] : path.noticedBy;
        path.cut();
      }
    }
  }
}

/** Resolves to the log of the schedule with this seed. */
export async function simulate(seed) {
  const random = seededRandom(seed);
  const schedule = new Schedule(random);
  const dateMs = START_MS + (schedule.endsEpoch ? EPOCH_MS - random() * BUSY_MS : 1000);
  schedule.log.timersLeft = await inVirtualTime({ random, dateMs, limitMs: 900_000 }, () => schedule.run());
  return { ...schedule.log, endsEpoch: schedule.endsEpoch };
}
