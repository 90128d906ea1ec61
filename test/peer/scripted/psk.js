// RFC 8446, sections 4.2.11 and 4.6.1, and the protocol's section 9.
// A PSK is { identity, key, suite }, and has the `kind` and `ageAdd` of its ticket if it is for resumption.
import { EMPTY } from "./bytes.js";
import { binder, expandLabel } from "./key-schedule.js";

export const PSK_KE = 0;
export const PSK_DHE_KE = 1;

export const KINDS = { compact: 1, "gateway-offload": 2, "client-offload": 3 };

/** `transcript` ends with the hello, whose last bytes are its binders and their lengths. */
export function binderOf(link, psk, hello, transcript) {
  const size = hello.extensions.pre_shared_key.binders.reduce((sum, { length }) => sum + 1 + length, 2);
  const label = psk.kind === undefined ? "ext binder" : "res binder";
  return binder(link.suites.get(psk.suite), psk.key, label, transcript.subarray(0, -size));
}

/** What both sides make of a NewSessionTicket, if it is for resumption. */
export function pskOfTicket(link, { ticket, nonce, ageAdd, extensions }) {
  const { schedule, suites } = link;
  const suite = [...suites.keys()].find((id) => suites.get(id) === schedule.suite);
  const kind = extensions.resumption;
  return kind && { identity: ticket, key: schedule.resumptionKey(nonce), suite, kind, ageAdd };
}

/** PSK', which a client seals in the state that it offloads. */
export function offloaded(link, psk) {
  const suite = link.suites.get(psk.suite);
  return { ...psk, key: expandLabel(suite, psk.key, "itls offload", EMPTY, suite.hashSize) };
}
