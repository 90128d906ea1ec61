// What joins the Endpoint to the scripted peer. `converse` returns all that the Endpoint sent.
import { EMPTY, fromHex, nameOf } from "../scripted/bytes.js";
import { DatagramLink } from "../scripted/datagram-link.js";
import { SUITES } from "../scripted/key-schedule.js";
import { ALERTS, CONTENT, firstRecord, TrafficKey } from "../scripted/records.js";
import { StreamLink } from "../scripted/stream-link.js";

// A client believes a refusal in plaintext at the third time, and a close waits four times for an ACK.
const SILENCES = 6;
const SILENCE_MS = 2000;

/** The alert that a peer with other keys cannot read, found with the Endpoint's key log. */
function overhear(output, keyLog) {
  const keys = keyLog.flatMap((line) => {
    const secret = fromHex(line.split(" ")[2]);
    return [...SUITES.values()].map((suite) => new TrafficKey(suite, secret));
  });
  let last;
  for (let rest = output; rest.length > 0; rest = rest.subarray(firstRecord(rest).length)) {
    last = keys.map((key) => key.open(firstRecord(rest))).find(Boolean);
  }
  return last?.type === CONTENT.alert ? nameOf(ALERTS, last.content[1]) : undefined;
}

export const STREAM_CARRIER = {
  Link: StreamLink,
  overhear,
  converse(endpoint, link, wire, settle) {
    const outputs = [];
    for (let flight = 0; ; flight++) {
      outputs.push(endpoint.takeOutput() ?? EMPTY);
      const bytes = link.exchange(outputs.at(-1));
      if (bytes.length === 0) {
        return outputs;
      }
      for (const piece of wire?.(bytes, flight) ?? [bytes]) {
        endpoint.receive(piece);
        settle();
      }
    }
  },
};

/** When both sides are silent, time passes, and both send again. The wire leaves those repeats alone. */
export function datagramCarrier(options) {
  let nowMs = 0;
  return {
    Link: DatagramLink,
    options: { datagram: { clock: () => nowMs, ...(options === true ? {} : options) } },
    converse(endpoint, link, wire, settle) {
      const outputs = [];
      function answer() {
        const start = outputs.length;
        for (let bytes = endpoint.takeOutput(); bytes !== undefined; bytes = endpoint.takeOutput()) {
          outputs.push(bytes);
        }
        return link.exchange(outputs.slice(start));
      }
      function deliver(datagrams) {
        for (const bytes of datagrams) {
          endpoint.receive(bytes);
          settle();
        }
      }

      for (let silences = 0; ; ) {
        const { acks, flight, number } = answer();
        if (acks.length + flight.length > 0) {
          deliver(acks);
          deliver(flight.length > 0 && wire ? wire(flight, number) : flight);
        } else if (link.alert !== undefined || silences++ === SILENCES) {
          return outputs;
        } else {
          nowMs += SILENCE_MS;
          endpoint.datagram.handleTimeout();
          settle();
          deliver(link.repeat());
        }
      }
    },
  };
}
