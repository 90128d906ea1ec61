// The client's script. Its config:
//   authority, epoch, name   who it is
//   server                   { authority, name }: whom it calls
//   time                     unix seconds
//   scheme, suites, alpn, random, sessionId
//   scalars                  x for each hello
//   early                    { send(link), ticket?, time }: first contact unless it has a NewSessionTicket
//   agreement                replaces the honest key agreement
//   talk(link)               what it sends after its Finished; may be a generator
import { EMPTY, join } from "./bytes.js";
import { clientKey, epochAt, publicServer } from "./curve.js";
import { SUITES } from "./key-schedule.js";
import { Link, Unreadable } from "./link.js";
import { encodeMessage, TLS_1_2, TLS_1_3 } from "./messages.js";
import { PLAINTEXT } from "./records.js";
import { clientAgreement, SCHEMES } from "./schemes.js";

function agreementFor(config, epoch, x) {
  const { authority, name, server } = config;
  const serverEpoch = server.authority === authority ? epoch : epochAt(server.authority, config.time);
  const publicKey = publicServer(server.authority, serverEpoch, server.name);
  return (
    config.agreement ??
    clientAgreement(SCHEMES[config.scheme], clientKey(authority, epoch, name), publicKey, x)
  );
}

function hello(config, epoch, { keyExchange }, extensions) {
  const { authority, name, scheme, random, suites, alpn, sessionId = EMPTY } = config;
  return {
    version: TLS_1_2,
    random,
    sessionId,
    suites,
    compression: join([0]),
    extensions: {
      supported_versions: [TLS_1_3],
      identity_share: { scheme: SCHEMES[scheme].id, authorityId: authority.id, epoch, name, keyExchange },
      alpn,
      ...extensions,
    },
  };
}

function sendFirstFlight(link, config) {
  const { epoch, early } = config;
  const agreement = agreementFor(config, epoch, config.scalars[0]);
  const offer = early && {
    early_data: EMPTY,
    early_key: { time: early.time, ticket: early.ticket?.ticket ?? EMPTY },
  };
  link.send("ClientHello", hello(config, epoch, agreement, offer));
  if (early !== undefined) {
    const share = early.ticket?.extensions.identity_share.keyExchange;
    link.schedule.suite = SUITES.get(config.suites[0]);
    link.schedule.enterEarly(share === undefined ? agreement.contactKey() : agreement.sharedSecret(share));
    link.alpn = config.alpn?.[0];
    link.writeAt("early");
    early.send(link);
  }
  return agreement;
}

function followRetry(link, config, retry) {
  const { cookie, identity_share: share } = retry.extensions;
  const agreement = agreementFor(config, share.epoch, config.scalars[1]);
  link.schedule.suite = SUITES.get(retry.suite);
  link.schedule.foldForRetry(retry.size);
  link.writeKey = PLAINTEXT;
  link.send("SecondClientHello", hello(config, share.epoch, agreement, { cookie }));
  return agreement;
}

// With the wrong keys it cannot read the server's flight. Like a forger, it then guesses it and goes on.
function* readServerFlight(link, accepted) {
  try {
    const { extensions } = yield* link.receive("EncryptedExtensions");
    if ((extensions.early_data !== undefined) !== accepted) {
      throw new Error("The two early data signals disagree.");
    }
    link.alpn = extensions.alpn?.[0];
    yield* link.receiveFinished();
  } catch (error) {
    if (!(error instanceof Unreadable)) {
      throw error;
    }
    const extensions = { early_data: accepted ? EMPTY : undefined };
    link.schedule.add(encodeMessage("EncryptedExtensions", { extensions }).bytes);
    link.schedule.add(encodeMessage("Finished", { verifyData: link.schedule.verifyData("server") }).bytes);
  }
}

function* script(link, config) {
  const { schedule } = link;
  let agreement = sendFirstFlight(link, config);
  let reply = yield* link.receive("ServerHello", "HelloRetryRequest");
  if (reply.name === "HelloRetryRequest") {
    agreement = followRetry(link, config, reply);
    reply = yield* link.receive("ServerHello");
  }

  const { keyExchange, earlyKey } = reply.extensions.identity_share;
  const accepted = earlyKey === 1;
  schedule.suite = SUITES.get(reply.suite);
  schedule.enterHandshake(agreement.sharedSecret(keyExchange), accepted);
  link.readAt("handshake");
  yield* readServerFlight(link, accepted);
  schedule.enterApplication();
  link.readAt("application");

  if (accepted) {
    link.send("EndOfEarlyData", {});
  }
  link.writeAt("handshake");
  link.send("Finished", { verifyData: schedule.verifyData("client") });
  link.writeAt("application");
  yield* config.talk(link) ?? [];
  yield* link.listen("NewSessionTicket");
}

export const scriptedClient = (config) => new Link("client", script, config);
