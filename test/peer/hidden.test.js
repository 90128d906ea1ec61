// Hidden names (protocol section 15): what a guesser learns, hellos that do not open, and refusals.
import { beforeAll, describe, expect, test } from "vitest";
import { loadEngine } from "../../ts/engine/load.js";
import { duel } from "./harness/duel.js";
import { HIDING } from "./harness/modes/names.js";
import { LOADED } from "./harness/modes/puzzle.js";
import { send } from "./harness/modes/row.js";
import { CERTIFICATES, EARLY_TEXT, HIDDEN, SCK } from "./harness/modes.js";
import { all, editing, replacing, SERVED, withExtensions, withShare } from "./harness/plans.js";
import { PLANT, VENDOR } from "./harness/vectors.js";
import { expectEnd } from "./harness/verdict.js";
import { CREDENTIALS, EPOCH, issue, OLD_EPOCH, paramsOf, TIME } from "./harness/world.js";
import { EMPTY, join } from "./scripted/bytes.js";
import { makeAuthority } from "./scripted/curve.js";
import { hiddenIdentity, REFUSAL } from "./scripted/hidden.js";

const engine = await loadEngine();
const asServer = (...plans) => duel(HIDDEN.full, "server", all(...plans));
const asClient = (...plans) => duel(HIDDEN.full, "client", all(...plans));
const statusOf = ({ link }) => link.last("ServerHello").extensions.hidden_share.status;
const questionsOf = ({ ofType }) => ofType("pause").map(({ question }) => question);
const NOT_SEALED = withShare("ClientHello", { sealed: Buffer.alloc(80, 1) });

/** The run, with the number of costly steps that the Endpoint took in it. */
function counted(run) {
  const before = engine.curveOperations;
  return { ...run(), work: engine.curveOperations - before };
}

describe("admission and puzzles come before the pairing", () => {
  test.each(["admit", "work"])("a refusal at %s has cost none", (question) => {
    asServer();
    const answers = { [question]: (endpoint) => endpoint.refuse("overloaded") };
    const run = counted(() => asServer({ answers }));
    expectEnd(run, "internal_error");
    expect(run.work).toBe(0);
    expect(run.endpoint.claimed.name).toBeUndefined();
  });

  test.each([
    ["a puzzle", LOADED],
    ["a retry", { peer: { epoch: OLD_EPOCH } }],
  ])("%s is the same whether or not the hello would open", (_, plan) => {
    const silent = replacing("SecondClientHello", () => []);
    const [honest, junk] = [{}, NOT_SEALED].map((hello) => counted(() => asServer(plan, hello, silent)));
    expect([honest.work, junk.work]).toEqual([0, 0]);
    expect(junk.link.last("HelloRetryRequest").size).toBe(honest.link.last("HelloRetryRequest").size);
  });
});

describe.each([
  ["stored", {}, HIDDEN.full],
  ["stateless", { tickets: { stateless: true } }, HIDDEN.full],
  ["second stored", {}, HIDDEN.ticket],
])("a %s ticket that an onlooker has seen", (_, endpoint, issuer) => {
  const issued = (mode = issuer) => duel(mode, "server", { endpoint, seed: "an earlier connection" });
  const present = ({ link, store, spent }, peer, time = 0) =>
    counted(() =>
      asServer({
        endpoint,
        store,
        spent,
        peer: { early: { ticket: link.last("NewSessionTicket"), time, send }, ...peer },
      }),
    );
  const seen = (run) => ({
    status: statusOf(run),
    flight: run.output.readUInt16BE(8 + run.output.readUInt16BE(3)),
    work: run.work,
  });
  // The guesser stops after its hello, since it has no key to go on with.
  const guess = (name, earlier = issued()) =>
    present(earlier, { name, tamper: (item) => (item.name === "ClientHello" ? undefined : []) });

  test("is answered in one way, with the same work, whether or not the guess is its holder", () => {
    const [right, wrong] = [guess("sensor-17"), guess("sensor-18")];
    expect(seen(right).status).toBe(1);
    expect(seen(wrong)).toEqual(seen(right));
    expect(questionsOf(wrong)).toEqual(questionsOf(right));
  });

  test("is spent by a wrong guess", () => {
    const earlier = issued();
    const { store, spent } = guess("sensor-18", earlier);
    expect(statusOf(guess("sensor-17", { ...earlier, store, spent }))).toBe(0);
  });

  test("lets in no other client, even one with a key of its own and the ticket's share", () => {
    expect(present(issued()).delivered).toEqual([EARLY_TEXT, "ping"]);
    expectEnd(present(issued(), { name: "sensor-18" }), "bad_record_mac", { keysDiffer: true });
  });

  test.each(["sensor-17", "sensor-18"])("is declined in the clear, under the name %s", (name) => {
    const run = present(issued(), { name, hides: false });
    expect(run.endpoint.handshake).toMatchObject({ earlyData: "declined", earlyDataReason: "mismatch" });
  });

  test.each(["sensor-17", "sensor-18"])("is declined for its age or suite, under the name %s", (name) => {
    expect(present(issued(), { name }, 31).endpoint.handshake.earlyDataReason).toBe("stale");
    expect(present(issued(), { name, suites: [0x1303] }).endpoint.handshake.earlyDataReason).toBe("mismatch");
  });

  test("is declined if it came from a handshake in the clear", () => {
    expect(present(issued(SCK.full)).endpoint.handshake.earlyDataReason).toBe("mismatch");
  });
});

test("a client does not send a ticket from a handshake in the clear beside its hidden name", () => {
  const [{ state }] = duel(SCK.full, "client").ofType("ticket");
  const run = asClient({ endpoint: { ticket: state, earlyData: { data: EARLY_TEXT } } });
  expect(run.link.last("ClientHello").extensions.early_key).toBeUndefined();
  expect(run.endpoint.handshake.earlyDataReason).toBe("no-ticket");
});

describe("what is sealed", () => {
  const usual = hiddenIdentity(PLANT, EPOCH, "sensor-17");
  const bare = usual.subarray(0, 22);

  test.each([0, 1, 1000])("may have %i zeros", (zeros) => {
    expectEnd(asServer({ peer: { plaintext: join(bare, Buffer.alloc(zeros)) } }), "closed", SERVED.server);
  });

  test.each([
    ["padding that is not zeros", join(bare, [0, 1]), "decode_error"],
    ["a name cut short", bare.subarray(0, -1), "decode_error"],
    ["no name", hiddenIdentity(PLANT, EPOCH, ""), "decode_error"],
    ["a control character", hiddenIdentity(PLANT, EPOCH, "sensor\n17"), "illegal_parameter"],
    ["nothing but a tag", EMPTY, "decrypt_error"],
  ])("is refused with %s", (_, plaintext, outcome) => {
    expectEnd(asServer({ peer: { plaintext } }), outcome);
  });

  test.each([1, 51, 52, 255])("is padded to 64 bytes, for a name of %i", async (length) => {
    const credential = await issue(PLANT, "n".repeat(length), "client", EPOCH, EPOCH);
    const run = asClient({ endpoint: { credential } });
    expectEnd(run, "closed", SERVED.client);
    const { sealed } = run.link.last("ClientHello").extensions.hidden_share;
    expect(sealed.length).toBe(Math.ceil((13 + length) / 64) * 64 + 16);
  });

  test("does not open for a gateway of another name", () => {
    const run = asServer({ peer: { server: { authority: PLANT, name: "gateway-2" } } });
    expectEnd(run, "decrypt_error");
    expect(run.error.code).toBe("wrong-name");
  });

  test("opens beside a pre_shared_key, whose binder is not covered", () => {
    const withPsk = editing("ClientHello", ({ extensions }) => {
      extensions.pre_shared_key = {
        identities: [{ identity: join("id"), age: 0 }],
        binders: [Buffer.alloc(32)],
      };
    });
    const bound = replacing("ClientHello", (item) => [
      { ...item, bytes: join(item.bytes.subarray(0, -1), [7]) },
    ]);
    expectEnd(asServer(withPsk, bound), "closed", SERVED.server);
  });

  test("may not stand beside an identity_share", () => {
    const share = {
      scheme: 1,
      authorityId: PLANT.id,
      epoch: EPOCH,
      name: "a",
      keyExchange: Buffer.alloc(48),
    };
    expectEnd(asServer(withExtensions("ClientHello", { identity_share: share })), "illegal_parameter");
  });
});

test("a client takes no identity_share in answer to a hidden one, nor a refusal in the clear", () => {
  const inClear = editing("ServerHello", ({ extensions }) => {
    const { keyExchange } = extensions.hidden_share;
    extensions.identity_share = {
      scheme: 1,
      authorityId: PLANT.id,
      epoch: EPOCH,
      name: "gateway",
      keyExchange,
      earlyKey: 0,
    };
    extensions.hidden_share = undefined;
  });
  expectEnd(asClient(inClear), "unsupported_extension");
  expectEnd(asClient(withShare("ServerHello", { status: 3 })), "illegal_parameter");
  expectEnd(duel(SCK.full, "client", withShare("ServerHello", { earlyKey: REFUSAL })), "illegal_parameter");
});

test("a second hello has a fresh x", () => {
  const [first, second] = duel(HIDDEN.puzzle, "client").link.received.map(
    ({ extensions }) => extensions?.hidden_share,
  );
  expect(second.keyExchange).not.toEqual(first.keyExchange);
});

describe.each([false, true])("a refusal, with datagram: %s", (datagram) => {
  const stranger = makeAuthority(77n, "other.example", 86_400);
  const today = Math.floor(TIME / 86_400);
  const trusting = { endpoint: { trust: [paramsOf(stranger)] } };
  // An authority is loaded once and kept, which would count as a leak.
  beforeAll(() => void asServer(trusting));

  test.each([
    ["an unknown authority", { peer: { authority: VENDOR, epoch: 0 } }, "unknown_ca", undefined],
    [
      "an old epoch of another authority",
      all(trusting, { peer: { authority: stranger, epoch: today - 5 } }),
      "certificate_expired",
      { authorityId: stranger.id, epoch: today },
    ],
    [
      "another epoch than the gateway's, under one authority",
      { peer: { epoch: OLD_EPOCH, server: { authority: PLANT, name: "gateway", epoch: EPOCH } } },
      "certificate_expired",
      { authorityId: PLANT.id, epoch: EPOCH },
    ],
    [
      "yuan-li between two authorities",
      all(trusting, { peer: { authority: stranger, epoch: today, scheme: "yuan-li" } }),
      "handshake_failure",
      undefined,
    ],
  ])("of %s is told under Z and A, and reported with the claim", (_, plan, alert, share) => {
    const run = asServer(plan, { datagram });
    expectEnd(run, alert);
    expect(statusOf(run)).toBe(REFUSAL);
    expect(run.link.last("EncryptedExtensions").extensions).toEqual(share ? { identity_share: share } : {});
    expect(run.link.last("Finished")).toBeDefined();
    expect(run.link.heard.at(-1).level).toBe("handshake");
    expect(run.endpoint.claimed.name).toBe("sensor-17");
  });

  const refused = (refusal, ...plans) => asClient({ datagram, peer: { refusal } }, ...plans);
  const clockless = { endpoint: { clock: "untrusted" } };
  const asking = (epoch) => ({ alert: "certificate_expired", share: { authorityId: PLANT.id, epoch } });

  test("ends a client with its alert", () => {
    const run = refused({ alert: "unknown_ca" });
    expectEnd(run, "silent");
    expect([run.error.code, run.endpoint.redial]).toEqual(["unknown-authority", undefined]);
  });

  test("that names another key lets a client dial again with it, once", () => {
    const { redial } = refused(asking(EPOCH + 1), clockless).endpoint;
    const again = refused(
      asking(EPOCH + 2),
      clockless,
      { endpoint: { redial } },
      { peer: { time: TIME + 30 * 86_400 } },
    );
    expect(again.link.received[0].extensions.hidden_share.epoch).toBe(EPOCH + 1);
    expect([again.error.code, again.endpoint.redial]).toEqual(["epoch-mismatch", undefined]);
  });

  test.each([
    ["an epoch that its clock does not allow", asking(EPOCH + 1), {}, "clock"],
    ["an earlier epoch", asking(EPOCH - 1), clockless, "epoch-mismatch"],
    ["the key that it has used", asking(EPOCH), {}, "protocol-error"],
    [
      "another authority",
      { alert: "unknown_ca", share: { authorityId: VENDOR.id, epoch: 0 } },
      {},
      "unknown-authority",
    ],
  ])("does not lead a client to %s", (_, refusal, plan, code) => {
    const { error, endpoint } = refused(refusal, plan);
    expect([error.code, endpoint.redial]).toEqual([code, undefined]);
  });

  test("is not followed if its Finished is wrong, and never opens the connection", () => {
    const wrong = editing("Finished", (message) => Object.assign(message, { verifyData: Buffer.alloc(32) }));
    const run = refused(asking(EPOCH + 1), clockless, wrong);
    expectEnd(run, "decrypt_error");
    expect(run.endpoint.redial).toBeUndefined();
    const data = replacing("unknown_ca", (item) => [{ ...item, type: 23 }]);
    expectEnd(refused({ alert: "unknown_ca" }, data), "unexpected_message");
  });
});

test("an identity_share in any other EncryptedExtensions is misplaced", () => {
  const plan = withExtensions("EncryptedExtensions", {
    identity_share: { authorityId: PLANT.id, epoch: EPOCH },
  });
  expectEnd(asClient(plan), "illegal_parameter");
  expectEnd(duel(SCK.full, "client", plan), "illegal_parameter");
});

describe("after a plain server's retry", () => {
  const plan = all(CERTIFICATES.client(), HIDING.client, {
    endpoint: { credential: CREDENTIALS.sensor, peer: "gateway" },
  });

  test("the hidden_share is repeated unchanged", () => {
    const run = duel(CERTIFICATES, "client", plan);
    const [first, second] = run.link.received.map(({ extensions }) => extensions?.hidden_share);
    expect([run.outcome, first.sealed.length]).toEqual(["closed", 80]);
    expect(second).toEqual(first);
  });

  test("only certificates may follow", () => {
    const { keyExchange } = asClient().link.last("ClientHello").extensions.hidden_share;
    const byName = withExtensions("ServerHello", {
      key_share: undefined,
      hidden_share: { keyExchange, status: 0 },
    });
    expectEnd(duel(CERTIFICATES, "client", all(plan, byName)), "illegal_parameter");
  });
});
