// The handshakes of the paper's Table II, as scripts. The table gives only each side's total, so the division into
// messages is an estimate. It takes the paper's certificate sizes, 1,667 and 839 bytes, to be sizes in PEM.

const RECORD_OVERHEAD = 22;
const FINISHED = RECORD_OVERHEAD + 4 + 32;
const ENCRYPTED_EXTENSIONS = RECORD_OVERHEAD + 6;
const CERTIFICATE_REQUEST = RECORD_OVERHEAD + 25;

/** Certificate, with two certificates, and CertificateVerify. */
const proof = (certificateSize, signatureSize) => [
  RECORD_OVERHEAD + 8 + 2 * (certificateSize + 5),
  RECORD_OVERHEAD + 8 + signatureSize,
];
const PROOFS = { "tls-rsa": proof(1191, 384), "tls-p256": proof(580, 72) };

const sum = (sizes) => sizes.reduce((total, size) => total + size, 0);

/** The three flights as lists of record sizes. Each hello is what is left of its side's total. */
export function paperFlights(contender, totals) {
  const own = PROOFS[contender] ?? [];
  const request = own.length > 0 ? [CERTIFICATE_REQUEST] : [];
  const fromServer = [ENCRYPTED_EXTENSIONS, ...request, ...own, FINISHED];
  const last = [...own, FINISHED];
  return [[totals.client - sum(last)], [totals.server - sum(fromServer), ...fromServer], last];
}

/** One write for each flight, unless `writeEachMessage`. Half of `cpuMs` comes before each of the last two. */
export function paperScript(contender, totals, { writeEachMessage = false, cpuMs = 0 } = {}) {
  const [hello, answer, last] = paperFlights(contender, totals);
  const writes = (side, after, sizes, milestones, busyMs = 0) =>
    (writeEachMessage ? sizes : [sum(sizes)]).map((size, i) => ({
      side,
      after,
      cpuMs: i === 0 ? busyMs : 0,
      output: new Uint8Array(size),
      milestones,
    }));
  const steps = [
    ...writes("client", 0, hello, ["start"]),
    ...writes("server", sum(hello), answer, ["hello"], cpuMs / 2),
    ...writes("client", totals.server, last, ["client-open"], cpuMs / 2),
    ...writes("server", totals.client, [0], ["server-done"]),
  ];
  return { steps, stretches: [] };
}
