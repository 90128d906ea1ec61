// The server's script. Its config:
//   authority, name          who it is
//   trusted                  the clients' authorities
//   time                     unix seconds
//   random, alpn, suite      `alpn` and `suite` are what it selects
//   y, r, ticketId           for this connection and for the ticket that it issues
//   secret                   for X25519 or P-256
//   early                    { r? }: accept early data, under `psk`, from a ticket made with r, or on first contact
//   postQuantum              answer an X25519MLKEM768 share beside a name
//   retry                    send a HelloRetryRequest even if the client's epoch is right
//   refusal                  { alert, share? }: refuse a hidden name, with this identity_share
//   puzzle                   demand one of this difficulty
//   agreement                replaces the honest key agreement
//   kind                     the kind of resumption that its ticket is for
//   psk                      the external PSK, or the one for resumption, that it knows
//   offloaded                the state that it gives to a client that fetches
//   certificates             { group, holder, request? }: it is a plain TLS server
//   middlebox                it sends a ChangeCipherSpec after its first message
//   greet(link)              what it sends right after its Finished
//   talk(link)               what it sends after its ticket; may be a generator
import { answerTo, retryFor } from "./answers.js";
import { EMPTY, join } from "./bytes.js";
import { ACCEPTED_SIGNATURES, receiveSignature, sendCertificate } from "./certificates.js";
import { RETRY_RANDOM } from "./messages.js";
import { binderOf, KINDS, pskOfTicket } from "./psk.js";
import { puzzleCookie, solves } from "./puzzle.js";

const suiteFor = (config, hello) => config.suite ?? config.psk?.suite ?? hello.suites[0];

function reply(link, config, name, hello, extensions) {
  link.send(name, {
    version: link.legacyVersion,
    random: name === "ServerHello" ? config.random : RETRY_RANDOM,
    sessionId: hello.sessionId,
    suite: suiteFor(config, hello),
    compression: 0,
    extensions: { supported_versions: link.version, ...extensions },
  });
  link.appeaseMiddleboxes();
}

function* readHello(link, config) {
  const hello = yield* link.receive("ClientHello");
  link.schedule.suite = link.suites.get(suiteFor(config, hello));
  link.skipping = hello.extensions.early_data !== undefined;
  const asked = retryFor(config, hello);
  const cookie = config.puzzle === undefined ? undefined : { value: puzzleCookie(config.puzzle) };
  if (asked === undefined && cookie === undefined) {
    return hello;
  }
  link.schedule.foldForRetry();
  reply(link, config, "HelloRetryRequest", hello, { ...asked, cookie });
  const second = yield* link.receive("ClientHello");
  if (cookie !== undefined) {
    const { cookie: echo, puzzle_solution: solution } = second.extensions;
    link.check(echo?.value.equals(cookie.value), "The cookie is not echoed.");
    link.check(solution && solves(cookie.value, solution.nonce), "The puzzle is not solved.");
  }
  return second;
}

function enterEarly(link, hello, { psk, earlyKey }) {
  const { schedule } = link;
  if (psk !== undefined) {
    const binder = binderOf(link, psk, hello, schedule.transcript);
    link.check(binder.equals(hello.extensions.pre_shared_key.binders[0]), "The binder is wrong.");
    schedule.usePsk(psk.key);
  }
  if (earlyKey !== undefined) {
    schedule.enterEarly(earlyKey);
    link.skipping = false;
  }
}

function sendCertificates(link, { holder, request }) {
  if (request) {
    const extensions = { signature_algorithms: ACCEPTED_SIGNATURES };
    link.send("CertificateRequest", { context: EMPTY, extensions });
  }
  sendCertificate(link, holder);
}

// Without `kind` or names it is a plain TLS ticket, which the Endpoint has no use for.
function sendTicket(link, { kind, ticketId, r }, { ticketShare }) {
  const ticket = { lifetime: 86_400, ageAdd: 0, nonce: EMPTY, ticket: ticketId, extensions: {} };
  if (kind !== undefined) {
    const extensions = { early_data: 16_384, resumption: kind };
    Object.assign(ticket, { ageAdd: 0xfffffff0, nonce: join([7]), extensions });
  } else if (ticketShare !== undefined) {
    ticket.extensions = { early_data: 16_384, identity_share: ticketShare(r) };
  }
  link.send("NewSessionTicket", ticket);
  link.issued = pskOfTicket(link, ticket);
}

function* refuse(link, { alert, share }) {
  link.send("EncryptedExtensions", { extensions: { identity_share: share } });
  link.send("Finished", { verifyData: link.schedule.verifyData("server") });
  link.sendAlert(alert);
  link.readAt("handshake");
  yield* link.listen();
}

export function* serverScript(link, config) {
  const { schedule } = link;
  const { certificates } = config;
  const hello = yield* readHello(link, config);
  const answer = answerTo(config, hello);
  const accepted = answer.earlyKey !== undefined;
  link.isPlainTls = certificates !== undefined || (answer.psk !== undefined && !answer.psk.kind);
  enterEarly(link, hello, answer);
  reply(link, config, "ServerHello", hello, answer.extensions);
  schedule.enterHandshake(answer.secret, accepted || answer.psk !== undefined);

  link.writeAt("handshake");
  if (answer.isRefusal) {
    yield* refuse(link, config.refusal);
  }
  link.alpn = config.alpn;
  link.send("EncryptedExtensions", {
    extensions: { alpn: config.alpn && [config.alpn], early_data: accepted ? EMPTY : undefined },
  });
  if (certificates !== undefined) {
    sendCertificates(link, certificates);
  }
  link.send("Finished", { verifyData: schedule.verifyData("server") });
  schedule.enterApplication();
  link.writeAt("application");
  config.greet?.(link);

  if (accepted && !link.isDatagram) {
    link.readAt("early");
    yield* link.receive("EndOfEarlyData");
  }
  link.readAt("handshake");
  if (link.hasSent("CertificateRequest")) {
    yield* receiveSignature(link, yield* link.receive("Certificate"));
  }
  yield* link.receiveFinished();
  schedule.enterResumption();
  link.readAt("application");
  sendTicket(link, config, answer);
  yield* config.talk(link) ?? [];
  yield* link.listen(...(config.kind === KINDS["client-offload"] ? ["NewSessionTicket"] : []));
}
