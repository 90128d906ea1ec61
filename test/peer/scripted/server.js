// The server's script. Its config:
//   authority, name          who it is
//   trusted                  the clients' authorities
//   time                     unix seconds
//   random, alpn             `alpn` is the protocol that it selects
//   y, r, ticketId           for this connection and for the ticket that it issues
//   early                    { r? }: accept early data, from a ticket made with r or on first contact
//   retry                    send a HelloRetryRequest even if the client's epoch is right
//   agreement                replaces the honest key agreement
//   greet(link)              what it sends right after its Finished
//   talk(link)               what it sends after its ticket; may be a generator
import { EMPTY } from "./bytes.js";
import { epochAt, publicClient, serverKey } from "./curve.js";
import { SUITES } from "./key-schedule.js";
import { Link } from "./link.js";
import { RETRY_RANDOM, TLS_1_2, TLS_1_3 } from "./messages.js";
import { SCHEMES, serverAgreement } from "./schemes.js";

function reply(hello, random, share) {
  return {
    version: TLS_1_2,
    random,
    sessionId: hello.sessionId,
    suite: hello.suites[0],
    compression: 0,
    extensions: { supported_versions: TLS_1_3, identity_share: share },
  };
}

const authorityOf = (config, hello) =>
  config.trusted.find(({ id }) => id.equals(hello.extensions.identity_share.authorityId));

/** The server's identity for this client, and its key agreement for any scalar. */
function meet(config, hello) {
  const { authority, name } = config;
  const claim = hello.extensions.identity_share;
  const theirs = authorityOf(config, hello);
  const epoch = theirs === authority ? claim.epoch : epochAt(authority, config.time);
  const scheme = Object.values(SCHEMES).find(({ id }) => id === claim.scheme);
  const client = publicClient(theirs, claim.epoch, claim.name);
  return {
    identity: { scheme: scheme.id, authorityId: authority.id, epoch, name },
    agree: (y) => config.agreement ?? serverAgreement(scheme, serverKey(authority, epoch, name), client, y),
  };
}

function* readHello(link, config) {
  const hello = yield* link.receive("ClientHello");
  const theirs = authorityOf(config, hello);
  const epoch = epochAt(theirs, config.time);
  link.schedule.suite = SUITES.get(hello.suites[0]);
  link.skipping = hello.extensions.early_data !== undefined;
  if (hello.extensions.identity_share.epoch === epoch && !config.retry) {
    return hello;
  }
  link.schedule.foldForRetry();
  link.send("HelloRetryRequest", reply(hello, RETRY_RANDOM, { authorityId: theirs.id, epoch }));
  return yield* link.receive("ClientHello");
}

function sendTicket(link, config, { identity, agree }) {
  link.send("NewSessionTicket", {
    lifetime: 86_400,
    ageAdd: 0,
    nonce: EMPTY,
    ticket: config.ticketId,
    extensions: {
      early_data: 16_384,
      identity_share: { ...identity, keyExchange: agree(config.r).keyExchange },
    },
  });
}

function* script(link, config) {
  const { schedule } = link;
  const hello = yield* readHello(link, config);
  const meeting = meet(config, hello);
  const X = hello.extensions.identity_share.keyExchange;
  const agreement = meeting.agree(config.y);

  const accepted = hello.extensions.early_key !== undefined && config.early !== undefined;
  if (accepted) {
    const { r } = config.early;
    schedule.enterEarly(r === undefined ? agreement.contactKey(X) : meeting.agree(r).sharedSecret(X));
    link.skipping = false;
  }
  const share = { ...meeting.identity, keyExchange: agreement.keyExchange, earlyKey: Number(accepted) };
  link.send("ServerHello", reply(hello, config.random, share));
  schedule.enterHandshake(agreement.sharedSecret(X), accepted);

  link.writeAt("handshake");
  link.alpn = config.alpn;
  link.send("EncryptedExtensions", {
    extensions: { alpn: config.alpn && [config.alpn], early_data: accepted ? EMPTY : undefined },
  });
  link.send("Finished", { verifyData: schedule.verifyData("server") });
  schedule.enterApplication();
  link.writeAt("application");
  config.greet?.(link);

  if (accepted) {
    link.readAt("early");
    yield* link.receive("EndOfEarlyData");
  }
  link.readAt("handshake");
  yield* link.receiveFinished();
  link.readAt("application");
  sendTicket(link, config, meeting);
  yield* config.talk(link) ?? [];
  yield* link.listen();
}

export const scriptedServer = (config) => new Link("server", script, config);
