// Protocol section 6, and sections 2 and 4 on several authorities.
import { describe, expect, test } from "vitest";
import { Authority } from "../../ts/node.js";
import { pair } from "../support/endpoints.js";
import { authority, EPOCH_MS, gatewayKey, sensorKey } from "../support/fixtures.js";

const start = Math.floor(Date.now() / EPOCH_MS) * EPOCH_MS;
/** A clock `ms` after the start of the epoch that is `epochs` from now. */
const at = (epochs, ms = EPOCH_MS / 2) => ({ now: () => start + epochs * EPOCH_MS + ms });
const in1970 = { now: () => 12_000 };

const successor = await Authority.create({ domain: "plant.example" });
const vendor = await Authority.create({ domain: "vendor.example", epochSeconds: 0 });
const newSensorKey = await successor.issue("sensor-17", { validFor: "30d" });
const newGatewayKey = await successor.issue("gateway", { role: "server" });
const meterKey = await vendor.issue("meter");
const rotation = [{ authority: successor.params, successorOf: authority.params }];

function outcome(client, server) {
  let link;
  try {
    link = pair({ trace: true, ...client }, server).run();
  } catch (error) {
    return { thrown: error.code, message: error.message };
  }
  return {
    open: link.of("client", "confirmed").length === 1,
    retried: link.of("client", "trace").some(({ trace }) => trace.name === "HelloRetryRequest"),
    client: link.error("client")?.code,
    server: link.error("server")?.code,
    watermark: link.of("client", "watermark")[0]?.state,
    peer: link.server.peer,
  };
}

describe("with a clock", () => {
  test("a neighbouring epoch is accepted within five minutes, and not after", () => {
    expect(outcome(at(1, -1000), at(1, 299_000))).toMatchObject({ open: true, retried: false });
    expect(outcome(at(1, 1000), at(1, -299_000))).toMatchObject({ open: true, retried: false });
    expect(outcome(at(1, -200_000), at(1, 301_000))).toMatchObject({ open: true, retried: true });
  });

  test("a retry to an epoch that the clock does not allow names the clock, and stores nothing", () => {
    expect(outcome(at(0), at(1))).toMatchObject({
      client: "clock",
      server: "epoch-mismatch",
      watermark: undefined,
    });
  });

  test("a clock in 1970 is named, and so is an expired key", () => {
    expect(outcome(in1970)).toEqual({ thrown: "clock", message: expect.stringContaining("1970-01-01") });
    expect(outcome(at(9)).thrown).toBe("credential-expired");
  });

  test("a gateway whose keys have run out says certificate_expired", () => {
    expect(outcome(at(2), at(2))).toMatchObject({ client: "epoch-mismatch", server: "credential-expired" });
  });
});

describe("without a clock", () => {
  const clockless = { ...in1970, clock: "untrusted" };

  test("a device follows the gateway forward, and starts there next time", () => {
    const first = outcome(clockless, at(1));
    expect(first).toMatchObject({ open: true, retried: true });
    expect(outcome({ ...clockless, watermark: first.watermark }, at(1))).toMatchObject({
      open: true,
      retried: false,
    });
  });

  test("it never follows back", () => {
    const { watermark } = outcome(clockless, at(1));
    expect(outcome({ ...clockless, watermark }, at(0))).toMatchObject({
      client: "epoch-mismatch",
      open: false,
    });
  });

  test("nor does it under two authorities", () => {
    const meter = {
      ...clockless,
      credential: meterKey,
      peer: { name: "gateway", authority: authority.params },
    };
    const { watermark } = outcome(meter, { ...at(1), trust: [vendor.params] });
    expect(outcome({ ...meter, watermark }, { ...at(0), trust: [vendor.params] }).client).toBe(
      "epoch-mismatch",
    );
  });

  test("of two watermarks written at once, the later holds", () => {
    const [early, late] = [0, 1].map((epochs) => outcome(clockless, at(epochs)).watermark);
    for (const watermark of [Buffer.concat([early, late]), Buffer.concat([late, early])]) {
      expect(outcome({ ...clockless, watermark }, at(0)).client).toBe("epoch-mismatch");
    }
  });

  test("a damaged watermark is not taken for none", () => {
    expect(outcome({ ...clockless, watermark: Uint8Array.of(1, 2, 3) }).thrown).toBe("store-failed");
  });

  test("it sends no first-contact data", () => {
    const client = { clock: "untrusted", firstContact: true, earlyData: { data: "x" } };
    expect(pair(client, { firstContact: true }).run().client.handshake.earlyDataReason).toBe("no-ticket");
  });
});

describe("two domains", () => {
  const meter = { credential: meterKey, peer: { name: "gateway", authority: authority.params } };

  test("work when each side names the other's authority", () => {
    expect(outcome(meter, { trust: [vendor.params] }).peer).toEqual({
      kind: "identity",
      generation: 0,
      name: "meter",
      domain: "vendor.example",
    });
    expect(outcome(meter, {}).client).toBe("unknown-authority");
    expect(outcome({ ...meter, peer: "gateway" }, { trust: [vendor.params] }).client).toBe(
      "unknown-authority",
    );
  });

  test("the client checks the gateway's epoch against its clock", () => {
    expect(outcome({ ...meter, ...at(3) }, { trust: [vendor.params] }).client).toBe("clock");
  });

  test("yuan-li is refused", () => {
    expect(outcome({ ...meter, scheme: "yuan-li" }).thrown).toBe("invalid-argument");
  });
});

describe("a successor", () => {
  const both = { credential: [sensorKey, newSensorKey], trust: rotation };
  const movedOn = { credential: newGatewayKey, trust: rotation };

  test("must be declared, since any authority can claim any domain", () => {
    expect(outcome({}, { trust: [successor.params] }).thrown).toBe("invalid-authority");
    expect(outcome({ credential: [sensorKey, newSensorKey] }).thrown).toBe("invalid-authority");
  });

  test("is followed through a retry, and then never left", () => {
    const { watermark, ...first } = outcome(both, movedOn);
    expect(first).toMatchObject({ open: true, retried: true });
    expect(outcome({ ...both, watermark }, movedOn)).toMatchObject({ open: true, retried: false });
    expect(outcome({ ...both, watermark }, {})).toMatchObject({ open: false, client: "unknown-authority" });
    expect(outcome({ trust: rotation, watermark }, {}).thrown).toBe("unknown-authority");
  });

  test("is not followed without its key", () => {
    expect(outcome({}, movedOn).client).toBe("unknown-authority");
    expect(outcome({ trust: rotation }, movedOn).client).toBe("unknown-authority");
  });

  test("is retired in its turn by its own successor", async () => {
    const third = await Authority.create({ domain: "plant.example" });
    const trust = [...rotation, { authority: third.params, successorOf: successor.params }];
    const gateway = { credential: await third.issue("gateway", { role: "server" }), trust };
    expect(outcome({ credential: newSensorKey, trust }, gateway)).toMatchObject({
      open: false,
      retried: true,
    });
  });

  test("overlaps with its predecessor while the gateway holds both keys", () => {
    const overlap = { credential: [gatewayKey, newGatewayKey], trust: rotation };
    expect(outcome({}, overlap)).toMatchObject({ open: true, retried: false });
    expect(outcome({ credential: newSensorKey }, overlap)).toMatchObject({ open: true, retried: false });
  });
});
