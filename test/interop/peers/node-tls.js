// node:tls, in the test's own process. Beyond peer.js's options it takes `psk`, for SHA-256 only.
import { once } from "node:events";
import { connect, createServer } from "node:tls";
import { onTestFinished } from "vitest";
import { SUITES } from "../../../ts/options/algorithms.js";
import { serve as listenOnLoopback } from "../../support/fixtures.js";
import { DEFAULT_GROUPS, EXPORTER, Output, portOf } from "./peer.js";

function tlsOptions({ certificate, ca, suite, groups, alpn, tls12 }) {
  // From OpenSSL 3.2 on, an 8-byte tag is below every security level but the lowest.
  const level = suite?.includes("CCM_8") ? ":DEFAULT:@SECLEVEL=0" : "";
  return {
    cert: certificate?.cert,
    key: certificate?.key,
    ca,
    ciphers: suite && suite + level,
    ecdhCurve: (groups ?? DEFAULT_GROUPS).join(":"),
    ALPNProtocols: alpn,
    maxVersion: tls12 ? "TLSv1.2" : "TLSv1.3",
  };
}

/** The session gets its socket from `adopt`, when the handshake is done. */
function newSession() {
  const [events, data] = [new Output(), new Output(() => events.text)];
  let [socket, report] = [];
  const fail = (error) => events.add(`failed: ${error.code} ${error.message}\n`);
  function adopt(secured) {
    socket = secured;
    report = {
      suite: socket.getCipher().standardName,
      alpn: socket.alpnProtocol || undefined,
      exporter: socket.exportKeyingMaterial(EXPORTER.length, EXPORTER.label).toString("hex"),
      peerName: socket.getPeerCertificate().subject?.CN,
    };
    socket.setEncoding("latin1").on("data", (text) => data.add(text));
    socket.on("error", fail).on("end", () => events.add("closed\n"));
    socket.on("close", () => data.end());
    events.add("secured\n");
  }
  const session = {
    report: () => events.shows("secured\n").then(() => report),
    send: (text) => socket.write(text),
    received: (text) => data.shows(text),
    close: () => socket.end(),
    // Node also says "end" for a socket that ends with no close_notify, so only the other peers prove one.
    closedCleanly: () => events.shows("closed\n"),
    failed: (pattern) => events.shows(pattern),
  };
  return { session, adopt, fail };
}

async function serve(options) {
  const { session, adopt, fail } = newSession();
  const { ca, psk } = options;
  const pskCallback = psk && ((_socket, identity) => (identity === psk.identity ? psk.key : null));
  const server = createServer({ ...tlsOptions(options), requestCert: ca !== undefined, pskCallback }, adopt);
  return { url: `tcp://127.0.0.1:${await listenOnLoopback(server.on("tlsClientError", fail))}`, ...session };
}

function open(url, options) {
  const socket = connect({ host: "127.0.0.1", port: portOf(url), servername: "localhost", ...options });
  onTestFinished(() => socket.destroy());
  return socket;
}

async function fetchTicket(certificate, ca) {
  const [ticket] = await once(open((await serve({ certificate })).url, { ca }).resume(), "session");
  return ticket;
}

async function dial(url, options) {
  const { session, adopt, fail } = newSession();
  const ticket = options.staleTicket && (await fetchTicket(options.staleTicket, options.ca));
  const { psk } = options;
  const withPsk = psk && {
    pskCallback: () => ({ identity: psk.identity, psk: psk.key }),
    checkServerIdentity() {},
  };
  const socket = open(url, { ...tlsOptions(options), session: ticket, ...withPsk });
  socket.on("error", fail).on("secureConnect", () => adopt(socket));
  return session;
}

export const nodeTls = {
  suites: SUITES,
  startsKeyUpdate: false,
  serverCloses: true,
  dropsMiddleboxMode: false,
  decoyFor: () => "P-384",
  serve,
  dial,
};
