// The client's script. Its config:
//   authority, epoch, name   who it is
//   server                   { authority, name, epoch? }: whom it calls
//   hides, plaintext         it seals its name, or these bytes in its place
//   postQuantum              it sends an X25519MLKEM768 share beside its name
//   time                     unix seconds
//   scheme, suites, alpn, random, sessionId
//   scalars, secret          x for each hello, and its X25519 or P-256 secret
//   early                    { send(link), ticket?, time }: under `psk`, or a NewSessionTicket, or on first contact
//   agreement                replaces the honest key agreement
//   kinds                    the kinds of resumption that it offers
//   psk                      an external PSK or one for resumption, with any `modes` and `age` in ms
//   fetch                    { state, psk }: it asks for this offloaded state, and finds that PSK in it
//   certificates             { groups, shares?, holder? }: it is a plain TLS client, with key shares for `shares`
//   middlebox                it sends a ChangeCipherSpec before its second flight
//   talk(link)               what it sends after its Finished; may be a generator
import { EMPTY, join } from "./bytes.js";
import { receiveSignature, sendCertificate } from "./certificates.js";
import { Unreadable } from "./link.js";
import { encodeMessage } from "./messages.js";
import { firstOffer, secondOffer } from "./offers.js";
import { binderOf } from "./psk.js";
import { difficultyOf, solve } from "./puzzle.js";
import { PLAINTEXT } from "./records.js";

function pskExtension(link, { identity, suite, ageAdd = 0, age = 0 }) {
  const identities = [{ identity, age: (age + ageAdd) % 2 ** 32 }];
  return { identities, binders: [Buffer.alloc(link.suites.get(suite).hashSize)] };
}

function sendHello(link, config, name, { share, hidden, extensions, psk }, more) {
  const { random, suites, alpn, sessionId = EMPTY } = config;
  const hello = {
    version: link.legacyVersion,
    random,
    sessionId,
    legacyCookie: link.isDatagram ? EMPTY : undefined,
    suites,
    compression: join([0]),
    extensions: {
      supported_versions: [link.version],
      identity_share: share,
      hidden_share: hidden?.share,
      alpn,
      ...extensions,
      ...more,
      ...(psk && { pre_shared_key: pskExtension(link, psk) }),
    },
  };
  const room = hidden?.share.sealed;
  link.send(name, hello, () => {
    if (hidden !== undefined && hello.extensions.hidden_share?.sealed === room) {
      hidden.share.sealed = hidden.seal(hello);
    }
    const offered = psk && hello.extensions.pre_shared_key;
    if (offered?.binders.length > 0) {
      const transcript = join(link.schedule.transcript, encodeMessage(name, hello).bytes);
      offered.binders[offered.binders.length - 1] = binderOf(link, psk, hello, transcript);
    }
  });
}

function sendFirstFlight(link, config) {
  const offer = firstOffer(config);
  sendHello(link, config, "ClientHello", offer);
  if (config.early !== undefined) {
    link.schedule.suite = link.suites.get(offer.psk?.suite ?? config.suites[0]);
    link.schedule.enterEarly(offer.earlyKey());
    link.alpn = config.alpn?.[0];
    link.writeAt("early");
    config.early.send(link);
  }
  return offer;
}

function followRetry(link, config, first, retry) {
  const { cookie } = retry.extensions;
  const offer = secondOffer(config, first, retry.extensions);
  const solution = cookie &&
    difficultyOf(cookie.value) && { puzzle_solution: { nonce: solve(cookie.value) } };
  link.schedule.suite = link.suites.get(retry.suite);
  link.schedule.foldForRetry(retry.size);
  link.writeKey = PLAINTEXT;
  link.appeaseMiddleboxes();
  sendHello(link, config, "SecondClientHello", offer, { cookie, ...solution });
  return offer;
}

function* readCertificates(link) {
  let message = yield* link.receive("CertificateRequest", "Certificate");
  if (message.name === "CertificateRequest") {
    message = yield* link.receive("Certificate");
  }
  yield* receiveSignature(link, message);
}

// With the wrong keys it cannot read the server's flight. Like a forger, it then guesses it and goes on.
// Returns whether its early data is accepted.
function* readServerFlight(link, config, isExpected) {
  try {
    const { extensions } = yield* link.receive("EncryptedExtensions");
    link.alpn = extensions.alpn?.[0];
    if (config.certificates !== undefined) {
      yield* readCertificates(link);
    }
    yield* link.receiveFinished();
    return extensions.early_data !== undefined;
  } catch (error) {
    if (!(error instanceof Unreadable)) {
      throw error;
    }
    const extensions = { early_data: isExpected ? EMPTY : undefined };
    link.schedule.add(encodeMessage("EncryptedExtensions", { extensions }).bytes);
    link.schedule.add(encodeMessage("Finished", { verifyData: link.schedule.verifyData("server") }).bytes);
    return isExpected;
  }
}

export function* clientScript(link, config) {
  const { schedule } = link;
  link.isPlainTls = config.certificates !== undefined || (config.psk !== undefined && !config.kinds);
  let offer = sendFirstFlight(link, config);
  let reply = yield* link.receive("ServerHello", "HelloRetryRequest");
  if (reply.name === "HelloRetryRequest") {
    offer = followRetry(link, config, offer, reply);
    reply = yield* link.receive("ServerHello");
  }

  const { secret, usesEarlySecret, isRefused } = offer.settle(reply.extensions);
  schedule.suite = link.suites.get(reply.suite);
  if (offer.psk !== undefined) {
    schedule.usePsk(offer.psk.key);
  }
  schedule.enterHandshake(secret, usesEarlySecret);
  link.readAt("handshake");
  const isExpected = usesEarlySecret && offer.extensions.early_data !== undefined;
  const accepted = yield* readServerFlight(link, config, isExpected);
  if (isRefused) {
    yield* link.listen();
  }
  // Under a PSK, a server may select it and still decline the data.
  if (accepted !== isExpected && (accepted || offer.psk === undefined)) {
    throw new Error("The two early data signals disagree.");
  }
  schedule.enterApplication();
  link.readAt("application");

  link.appeaseMiddleboxes();
  if (accepted && !link.isDatagram) {
    link.send("EndOfEarlyData", {});
  }
  link.writeAt("handshake");
  if (link.last("CertificateRequest") !== undefined) {
    sendCertificate(link, config.certificates.holder);
  }
  link.send("Finished", { verifyData: schedule.verifyData("client") });
  schedule.enterResumption();
  link.writeAt("application");
  yield* config.talk(link) ?? [];
  yield* link.listen("NewSessionTicket");
}
