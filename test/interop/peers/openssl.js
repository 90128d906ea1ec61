// The programs s_client and s_server. Beyond peer.js's options they take `psk`, `earlyData` and `more` arguments.
import { openssl as findOpenssl } from "../../../scripts/toolchain/interop.mjs";
import { SUITES } from "../../../ts/options/algorithms.js";
import { DEFAULT_GROUPS, EXPORTER, fileWith, portOf, startProcess } from "./peer.js";

function der(tag, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.of(tag, body.length), body]);
}

/** OpenSSL's SSL_SESSION in PEM: the only way to give its programs a PSK's suite or its limit on early data. */
function sessionFile({ key, suite = SUITES[0], maxEarlyData }) {
  const [SEQUENCE, INTEGER, OCTETS, MAX_EARLY_DATA] = [0x30, 0x02, 0x04, 0xaf];
  const session = der(
    SEQUENCE,
    der(INTEGER, [1]),
    der(INTEGER, [3, 4]),
    der(OCTETS, [0x13, 1 + SUITES.indexOf(suite)]),
    der(OCTETS),
    der(OCTETS, key),
    maxEarlyData ? der(MAX_EARLY_DATA, der(INTEGER, [maxEarlyData >> 8, maxEarlyData & 0xff])) : [],
  );
  const body = session.toString("base64").replace(/.{1,64}/g, "$&\n");
  return fileWith(`-----BEGIN SSL SESSION PARAMETERS-----\n${body}-----END SSL SESSION PARAMETERS-----\n`);
}

function commonArguments({ certificate, ca, suite, groups, alpn, middlebox, tls12, psk, more = [] }) {
  const intermediates = certificate?.cert.slice(certificate.pem.length);
  return [
    tls12 && "-tls1_2",
    ["-keymatexport", EXPORTER.label, "-keymatexportlen", String(EXPORTER.length)],
    certificate && ["-cert", fileWith(certificate.pem), "-key", fileWith(certificate.key)],
    intermediates && ["-cert_chain", fileWith(intermediates)],
    ca && ["-CAfile", fileWith(ca), "-verify_return_error"],
    suite && ["-ciphersuites", suite],
    // From 3.2 on, an 8-byte tag is below every security level but the lowest.
    suite?.includes("CCM_8") && ["-cipher", "DEFAULT:@SECLEVEL=0"],
    ["-groups", (groups ?? DEFAULT_GROUPS).join(":")],
    alpn && ["-alpn", alpn.join(",")],
    middlebox === false && "-no_middlebox",
    psk && ["-psk_identity", psk.identity, "-psk_session", sessionFile(psk)],
    psk?.modes?.includes("psk_ke") && "-allow_no_dhe_kex",
    more,
  ];
}

function sessionOf({ stdin, stdout, stderr }, { closeWord }) {
  return {
    async report() {
      const [, exporter] = await stdout.shows(/Keying material: ([0-9A-F]+)\n/);
      const field = (pattern) => pattern.exec(stdout.text)?.[1];
      return {
        suite: field(/cipher is (TLS_\w+)/i),
        alpn: field(/^ALPN protocol(?:s selected)?: (.+)/m),
        exporter: exporter.toLowerCase(),
        peerName: field(/^subject=CN ?= ?(.+)/m),
      };
    },
    // Both programs take some letters for commands, at the start of whatever one read returns.
    send: (text) => stdin.write(text),
    received: (text) => stdout.shows(text),
    printed: (pattern) => stdout.shows(pattern),
    close: () => stdin.end(),
    closedCleanly: () => stdout.shows(closeWord),
    failed: (pattern) => stderr.shows(pattern),
    /** Send nothing more until the KeyUpdate has arrived: the rest of the same read would be dropped. */
    updateKeys: ({ requestsUpdate }) => stdin.write(requestsUpdate ? "K\n" : "k\n"),
  };
}

async function serve(program, options) {
  const args = [
    ["s_server", "-accept", "127.0.0.1:0"],
    ...commonArguments(options),
    !options.certificate && "-nocert",
    options.ca && ["-Verify", "3"],
    options.earlyData && "-early_data",
  ];
  // It says this in the middle of the data, at each KeyUpdate.
  const child = startProcess(program, args, "Read BLOCK\n");
  const [, address] = await child.stdout.shows(/^ACCEPT (\S+)\n/m);
  return { url: `tcp://${address}`, ...sessionOf(child, { closeWord: /^DONE\n/m }) };
}

function startClient(program, url, options, ...more) {
  return startProcess(program, [
    ["s_client", "-connect", `127.0.0.1:${portOf(url)}`],
    ...commonArguments(options),
    options.ca && ["-servername", "localhost", "-verify_hostname", "localhost"],
    options.earlyData && ["-early_data", fileWith(options.earlyData)],
    more,
  ]);
}

/** A file with a ticket that allows early data, from an s_server. */
async function fetchTicket(program, certificate, ca) {
  const [server, file] = [await serve(program, { certificate, earlyData: true }), fileWith("")];
  const client = startClient(program, server.url, { ca }, "-sess_out", file);
  await server.report();
  server.send("0 after the tickets\n");
  await client.stdout.shows("0 after the tickets\n");
  client.stdin.end();
  await client.exited;
  return file;
}

async function dial(program, url, options) {
  const ticket = options.staleTicket
    ? ["-sess_in", await fetchTicket(program, options.staleTicket, options.ca)]
    : [];
  return sessionOf(startClient(program, url, options, ...ticket), { closeWord: /^closed\n/m });
}

export const opensslAt = (program) => ({
  suites: SUITES,
  startsKeyUpdate: true,
  // s_server answers a close_notify, but on its own just closes the socket.
  serverCloses: false,
  dropsMiddleboxMode: true,
  decoyFor: () => "P-384",
  serve: (options) => serve(program, options),
  dial: (url, options) => dial(program, url, options),
});

export const openssl = opensslAt(await findOpenssl());
